// The workload test_trees is in trees_test.cpp. It ends only if each message is reported just once.
#include "core/format.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/simulate.hpp"

namespace netweave::test {
namespace {

// Ten messages of 100 packets. A packet takes 84 ns with its header, and a link 1 us.
constexpr const char* kTwoSpines = R"(
topology: {kind: leaf_spine, leaves: 2, hosts_per_leaf: 4, spines: 2, link: {rate: 100Gbps, delay: 1us}}
transport: {mtu: 1000B, header: 50B, ack: 50B, cc: none}
reconvergence: {global: 1ms}
workloads: [{kind: test_trees, late: 0us, sizes: [100KB], rounds: 10}]
)";
constexpr const char* kSpineLinkFails =
    "faults=[{kind: link_down, link: [leaf1, spine0], at: 40us}]";

std::string switches_with(const std::string& kind) {
  return fmt::format("switch={{flow_control: {}, aggregation: {{kind: {}, payload: 1000B}}}}",
                     kind == "sharp" ? "credit" : "none", kind);
}

TEST_CASE("rebuilds: a tree of any kind moves off a dead link, and repeats its open messages") {
  const std::string kind = GENERATE("sharp", "switchml", "atp");
  const Outcome run = simulate(kTwoSpines, {switches_with(kind), kSpineLinkFails});
  run.require_sound();
  // By 40 us, four messages have come back from the spine, and three from the far rack's server.
  const Time links = kind == "atp" ? 8 : 4;
  const Time packets = kind == "atp" ? 700 : 600;
  CHECK(run.last_delivery() == (1040 * kMicrosecond) + ((packets + links - 1) * 84 * kNanosecond) +
                                   (links * kMicrosecond));
  CHECK(run.link("leaf1", "spine1").tx_bytes == packets * 1050);
  CHECK(run.flows[5].packets == 1000);
  CHECK(run.flows[5].retransmitted > 0);
}

TEST_CASE("rebuilds: SHARP is rebuilt after a brief outage, which the others outlast") {
  const std::string kind = GENERATE("sharp", "switchml", "atp");
  const Outcome run =
      simulate(kTwoSpines, {switches_with(kind), kSpineLinkFails, "faults.0.until=45us"});
  run.require_sound();
  CHECK((run.link("leaf1", "spine1").tx_bytes > 0) == (kind == "sharp"));
}

TEST_CASE("rebuilds: a tree with no other way waits for the repair") {
  const std::string kind = GENERATE("sharp", "switchml", "atp");
  Overrides overrides{switches_with(kind), kSpineLinkFails, "topology.spines=1"};
  const Outcome stuck = simulate(kTwoSpines, overrides);
  CHECK(stuck.status == (kind == "sharp" ? Status::failed : Status::stalled));
  CHECK_THAT(join(stuck.diagnosis, "\n"), Mentions("no other tree can be built"));
  overrides.emplace_back("faults.0.until=5ms");
  simulate(kTwoSpines, overrides).require_sound();
}

TEST_CASE("rebuilds: a run that is cut short before one has not failed") {
  const Outcome run =
      simulate(kTwoSpines, {switches_with("sharp"), kSpineLinkFails, "stop.time=500us"});
  CHECK(run.status == Status::time_limit);
}

TEST_CASE("rebuilds: a new tree keeps to the limits of the switches") {
  Overrides overrides{
      switches_with("sharp"), kSpineLinkFails,
      "workloads=[{kind: test_trees, late: 0us, sources: [0, 4], destinations: [0, 4]}, "
      "{kind: test_trees, late: 0us, sources: [1, 5], destinations: [1, 5]}]"};
  CHECK(simulate(kTwoSpines, overrides).status == Status::failed);
  overrides.emplace_back("switch.aggregation.trees_per_port=2");
  simulate(kTwoSpines, overrides).require_sound();
}

TEST_CASE("rebuilds: a server's trees move to another of its switches") {
  const Outcome run = simulate(
      kTwoSpines, {"topology={kind: star, hosts: 8, server: {kind: nvlink_h100, switches: 2}}",
                   "workloads.0={heads: true, sizes: [1MB]}",
                   "faults=[{kind: link_down, link: [host3, scale_up0], at: 40us}]"});
  run.require_sound();
  CHECK(run.drops(DropCause::link_down) > 0);
}

TEST_CASE("rebuilds: any failures leave each message delivered once, the same on any threads") {
  const int seed = GENERATE(range(0, 36));
  Random random(seed, 0, "rebuilds");
  const std::vector<std::string> kinds{"sharp", "switchml", "atp"};
  const std::vector<std::string> ends{"sources: [0, 1, 2, 3, 4, 5, 6, 7]",
                                      "sources: [1, 2, 5, 6, 7], destinations: [2]",
                                      "sources: [6], destinations: [0, 3, 4]"};
  std::vector<std::string> faults;
  for (int each = 0; each < 6; ++each) {
    const std::uint32_t at = 1 + random.below(60);
    faults.push_back(
        fmt::format("{{kind: link_down, link: random, count: 4, at: {}us, until: {}us}}", at,
                    at + 1 + random.below(40)));
  }
  const Overrides overrides{
      switches_with(kinds[seed % 3]),
      seed % 2 == 0 ? "topology.spines=3"
                    : "topology={kind: dual_tor, servers: 8, server: {gpus: 1}, radix: 8}",
      fmt::format("reconvergence.global={}us", 7 * random.below(3)),
      "workloads=[{kind: test_trees, late: 3us, channels: 2, rounds: 8, sizes: [0, 1, 30500], " +
          ends[seed / 3 % 3] + "}]",
      "faults=[" + join(faults, ", ") + "]"};
  INFO(join(overrides, "\n"));
  const Outcome run = simulate(kTwoSpines, overrides);
  run.require_sound();
  REQUIRE_FALSE(run.flows.empty());
  CHECK(run.buffered_bytes == 0);
  if (seed < 12) CHECK(simulate(kTwoSpines, overrides, 2).digest == run.digest);
}

}  // namespace
}  // namespace netweave::test
