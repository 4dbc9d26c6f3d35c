// The workload test_trees is in trees_test.cpp.
#include <algorithm>

#include "core/format.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/simulate.hpp"
#include "transport/atp_server.hpp"

namespace netweave::test {
namespace {

// Each host sends 1,000 packets. One takes 84 ns with its header, and a link 1 us.
constexpr const char* kAtpStar = R"(
topology: {kind: star, hosts: 8, link: {rate: 100Gbps, delay: 1us}}
switch: {flow_control: none, aggregation: {kind: atp, payload: 1000B}}
transport: {mtu: 1000B, header: 50B, ack: 50B, cc: none}
workloads: [{kind: test_trees, late: 0us}]
)";
constexpr Time kAtpPacket = 84 * kNanosecond;
constexpr const char* kRacks =
    "topology={kind: leaf_spine, leaves: 3, hosts_per_leaf: 4, spines: 2}";

std::int64_t atp_count(const Outcome& run, const std::string& name) {
  return run.outputs.total("aggregation.atp." + name).value();
}

TEST_CASE("atp: an all-reduce takes one host's sending time and a trip by way of the server") {
  const Outcome run = simulate(kAtpStar, {"switch.aggregation.latency=300ns"});
  run.require_sound();
  CHECK(run.last_delivery() == (1003 * kAtpPacket) + (4 * kMicrosecond) + (300 * kNanosecond));
  for (const LinkRow& link : run.links) CHECK(link.totals.tx_bytes == 1'050'000);
  CHECK(atp_count(run, "absorbed") == 6 * 1000);
  CHECK(atp_count(run, "server_packets") == 1000);
  CHECK(atp_count(run, "checked_sums") == 8 * 1000);
  CHECK(atp_count(run, "collisions") == 0);
  // A slot is held while its sum goes to the server and back.
  CHECK(atp_count(run, "slots_used") == divide_up((2 * (kAtpPacket + kMicrosecond)), kAtpPacket));
}

TEST_CASE("atp: two levels add, and the spines only pass packets on") {
  const Outcome run = simulate(kAtpStar, {kRacks, "switch.tiers.spine.aggregation=off"});
  run.require_sound();
  CHECK(run.last_delivery() == (1007 * kAtpPacket) + (8 * kMicrosecond));
  CHECK(atp_count(run, "server_packets") == 1000);
  CHECK(atp_count(run, "absorbed") == 10 * 1000);
  for (const char* spine : {"spine0", "spine1"})
    CHECK(run.link(spine, "leaf0").tx_bytes == 1'050'000);
}

TEST_CASE("atp: a NIC that GPUs share passes packets on, for the server too") {
  const Outcome run = simulate(
      kAtpStar, {"topology={kind: rail, servers: 3, server: {gpus: 4, nics: 2}}", "stop.time=1ms",
                 "workloads.0={sources: [0, 4, 8], destinations: [0, 4, 8]}"});
  run.require_sound();
  CHECK(atp_count(run, "server_packets") == 1000);
}

TEST_CASE("atp: more workers than a bitmap has bits are added in groups") {
  const Outcome run = simulate(kAtpStar, {"topology.hosts=150", "workloads.0.sizes=[20KB]"});
  run.require_sound();
  CHECK(atp_count(run, "server_packets") == 20);
  CHECK(atp_count(run, "checked_sums") == 150 * 20);
}

TEST_CASE("atp: a lone job gets all slots, however many channels share them") {
  const int channels = GENERATE(1, 4);
  const Outcome run = simulate(
      kAtpStar, {"switch.aggregation.slots=8", fmt::format("workloads.0.channels={}", channels),
                 fmt::format("workloads.0.sizes=[{}]", 800'000 / channels)});
  run.require_sound();
  CHECK(atp_count(run, "collisions") == 0);
  const Time round_trip = 4 * (kAtpPacket + kMicrosecond);
  CHECK(run.last_delivery() == Approx(100 * round_trip).margin(12 * kAtpPacket));
}

TEST_CASE("atp: what collides is added by the server, whose link then sets the pace") {
  const Outcome run = simulate(
      kAtpStar,
      {"switch.aggregation={slots: 1, window: 64, mark_above: 1GB}", "switch.buffer=10MB"});
  run.require_sound();
  const std::int64_t sent_on = atp_count(run, "server_packets");
  CHECK(atp_count(run, "collisions") > 6500);
  CHECK(sent_on + atp_count(run, "absorbed") == (7 * 1000) + run.packets.retransmitted);
  CHECK(run.last_delivery() == Approx(sent_on * kAtpPacket).epsilon(0.02));
}

TEST_CASE("atp: marks keep the server's queue short") {
  // Without them, the seven windows would all wait there.
  const Overrides crowded{"switch.aggregation={slots: 1, window: 200}", "workloads.0.sizes=[5MB]"};
  Overrides unmarked = crowded;
  unmarked.emplace_back("switch.aggregation.mark_above=1GB");
  const auto late_peak = [](const Overrides& overrides) {
    const Outcome run = simulate(kAtpStar, overrides);
    run.require_sound();
    return run.telemetry[run.telemetry.size() * 3 / 4]
        .links[run.link_index("switch0", "host0")]
        .max_queue_bytes;
  };
  CHECK(late_peak(unmarked) > 6 * 200 * 1050);
  CHECK(late_peak(crowded) < 2 * 80'000);
}

TEST_CASE("atp: jobs that collide move to other slots") {
  const std::string two_jobs =
      "workloads=[{kind: test_trees, late: 0us, sources: [0, 1, 2, 3], destinations: [0, 1, 2, 3], "
      "sizes: [$]}, {kind: test_trees, late: 0us, sources: [4, 5, 6, 7], destinations: [4, 5, 6, "
      "7], sizes: [$]}]";
  const auto collisions = [&](const std::string& size) {
    std::string jobs = two_jobs;
    while (jobs.find('$') != std::string::npos) jobs.replace(jobs.find('$'), 1, size);
    const Outcome run = simulate(kAtpStar, {jobs, "switch.aggregation={slots: 97, window: 16}"});
    run.require_sound();
    return atp_count(run, "collisions");
  };
  const std::int64_t early = collisions("500KB");
  CHECK(early > 0);
  CHECK(collisions("2MB") == early);
}

TEST_CASE("atp: the server takes no part twice, however the partial sums overlap") {
  const Tree tree{.slots = 4, .payload = 1000};
  const AtpTree atp{.groups = {{.workers = 0b111}, {.workers = 0b1}, {.workers = 0b11}}};
  // Worker w gives 10^w, so each digit of the sum counts one of them.
  const auto part = [](std::int16_t group, std::uint64_t bitmap, std::uint32_t value) {
    Packet packet{};
    packet.kind = PacketKind::contribution;
    packet.switches = 1;
    AtpHeader{.group = group, .bitmap = bitmap, .value = value}.write_to(packet);
    return packet;
  };
  constexpr std::int16_t kWhole = AtpHeader::kWholeGroups;
  std::vector<Packet> parts{
      part(0, 0b001, 1),         part(0, 0b010, 10),           part(0, 0b100, 100),
      part(kWhole, 0b010, 1000), part(2, 0b01, 10'000),        part(2, 0b10, 100'000),
      part(0, 0b011, 11),        part(0, 0b110, 110),          part(kWhole, 0b001, 111),
      part(kWhole, 0b011, 1111), part(kWhole, 0b110, 111'000), part(kWhole, 0b111, 111'111)};
  Random random(1, 0, "orders");
  for (int order = 0; order < 500; ++order) {
    random.shuffle(std::span(parts));
    AtpServer server(tree, atp, {});
    std::optional<Packet> sum;
    for (const Packet& packet : parts) {
      sum = server.add(packet);
      if (sum) REQUIRE(AtpHeader::of(*sum).value == 111'111);
    }
    REQUIRE(sum);
  }
}

// A destination that finds a sum wrong ends the run with an error.
TEST_CASE("atp: sums are right under loss and collisions") {
  const int seed = GENERATE(range(0, 36));
  Random random(seed, 0, "atp");
  constexpr int kPackets = 2 * 2 * (1 + 1 + 1 + 2 + 40);
  std::vector<std::string> jobs;
  int sums = 0;
  for (int job = 0; job < 3; ++job) {
    std::vector<std::string> hosts;
    for (int host = 0; host < 12; ++host) {
      if (host % 4 == job || random.chance(0.6)) hosts.push_back(std::to_string(host));
    }
    const bool is_all_reduce = job < 2;
    sums += kPackets * (is_all_reduce ? static_cast<int>(hosts.size()) : 1);
    jobs.push_back(fmt::format(
        "{{kind: test_trees, late: {}us, sources: [{}], destinations: [{}], channels: 2, rounds: "
        "2, sizes: [0, 1, 1000, 1001, 40000]}}",
        random.below(3) * random.below(200), join(hosts, ", "),
        is_all_reduce ? join(hosts, ", ") : std::to_string(random.below(12))));
  }
  const std::vector<std::string> topologies{
      "topology.hosts=12", kRacks, "topology={kind: fat_tree, k: 4}",
      "topology={kind: torus, dims: [4], hosts_per_router: 3}"};
  const std::vector<std::string> controls{"none", "pfc", "credit"};
  const Overrides overrides{
      topologies[seed % 4],
      "switch.flow_control=" + controls[seed % 3],
      fmt::format("switch.aggregation={{slots: {}, window: {}, latency: {}ns}}",
                  4 + random.below(20), 4 + random.below(20), 150 * random.below(2)),
      fmt::format("switch.forwarding={}", random.chance(0.5) ? "cut_through" : "store_and_forward"),
      "workloads=[" + join(jobs, ", ") + "]",
      fmt::format("faults=[{{kind: loss, link: all, probability: {}}}]", seed < 18 ? 0.01 : 0.05)};
  INFO(join(overrides, "\n"));
  const Outcome run = simulate(kAtpStar, overrides);
  run.require_sound();
  CHECK(atp_count(run, "checked_sums") == sums);
  CHECK(run.packets.dropped > 0);
  CHECK(atp_count(run, "collisions") > 0);
  CHECK(atp_count(run, "flushes") > 0);
  CHECK(run.buffered_bytes == 0);
  if (seed < 8) CHECK(simulate(kAtpStar, overrides, 2).digest == run.digest);
}

TEST_CASE("atp: no slot stays taken after losses") {
  // The second job's window is the whole pool, so it would collide with any that did.
  const std::string first = "{kind: test_trees, late: 0us, sizes: [300KB]}";
  Overrides overrides{kRacks, "switch.aggregation.slots=16", "workloads=[" + first + "]",
                      "faults=[{kind: loss, link: all, probability: 0.03, until: 500ms}]"};
  const Outcome alone = simulate(kAtpStar, overrides);
  REQUIRE(alone.last_finish() < kSecond / 2);
  overrides.emplace_back(
      "workloads.1={kind: collective, op: all_reduce, size: 100KB, algorithm: sharp, start: 1s}");
  const Outcome both = simulate(kAtpStar, overrides);
  both.require_sound();
  CHECK(atp_count(both, "checked_sums") > atp_count(alone, "checked_sums"));
  CHECK(atp_count(both, "collisions") == atp_count(alone, "collisions"));
}

}  // namespace
}  // namespace netweave::test
