#include <algorithm>
#include <map>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/simulate.hpp"
#include "workloads/workload.hpp"

namespace netweave::test {
namespace {

// Sends every message into each of its trees, and counts what comes back.
class TreeUser final : public Agent {
 public:
  void start(Endpoint& endpoint) override {
    if (starts_at != kNever) endpoint.wake_at(starts_at, 0);
  }
  void on_wake(Endpoint& endpoint, std::uint32_t /*token*/) override {
    for (const Bytes size : sizes) {
      for (const ConnectionId connection : connections) endpoint.send(connection, size);
    }
  }
  void on_delivered(Endpoint& /*endpoint*/, std::uint32_t tag) override { --deliveries.at(tag); }
  void on_acknowledged(Endpoint& /*endpoint*/, std::uint32_t tag) override { --answers.at(tag); }
  // One callback too many leaves it unfinished as well.
  [[nodiscard]] bool finished() const override {
    const auto is_zero = [](const auto& entry) { return entry.second == 0; };
    return std::ranges::all_of(deliveries, is_zero) && std::ranges::all_of(answers, is_zero);
  }
  [[nodiscard]] std::string waiting_for() const override { return "its trees"; }

  Time starts_at = 0;
  std::vector<Bytes> sizes;
  std::vector<ConnectionId> connections;
  std::map<std::uint32_t, std::int64_t> deliveries;  // still due, by tag
  std::map<std::uint32_t, std::int64_t> answers;
};

struct NoTotal final : Workload {
  [[nodiscard]] Bytes total_bytes() const override { return 0; }
};

std::vector<HostId> listed(const Settings& settings, std::string_view key, const Network& network) {
  if (!settings.has(key)) return {network.hosts().begin(), network.hosts().end()};
  const std::vector<std::int64_t> ids = settings.integers(key);
  return {ids.begin(), ids.end()};
}

std::unique_ptr<Workload> make(const Settings& settings, Network& network) {
  const std::vector<HostId> sources = listed(settings, "sources", network);
  const std::vector<HostId> destinations = listed(settings, "destinations", network);
  std::vector<TreeRequest> requests;
  for (std::int64_t channel = 0; channel < settings.integer("channels"); ++channel) {
    if (!settings.flag("heads")) requests.push_back({sources, destinations});
    for (const HostId head : settings.flag("heads") ? sources : std::vector<HostId>{}) {
      requests.push_back({sources, {head}});
      requests.push_back({{head}, sources});
    }
  }
  std::vector<Bytes> sizes;
  for (std::int64_t round = 0; round < settings.integer("rounds"); ++round) {
    for (const std::string& size : settings.texts("sizes")) sizes.push_back(parse_size(size));
  }

  std::map<HostId, TreeUser> users;
  for (std::uint32_t tag = 0; tag < requests.size(); ++tag) {
    requests[tag].tag = tag;
    const std::vector<ConnectionId> connections = network.connect_tree(requests[tag]);
    if (connections.empty()) {
      settings.warn("", "got no tree");
      continue;
    }
    for (std::size_t each = 0; each < connections.size(); ++each) {
      users[requests[tag].sources[each]].connections.push_back(connections[each]);
      users[requests[tag].sources[each]].answers[tag] = std::ssize(sizes);
    }
    for (const HostId host : requests[tag].destinations)
      users[host].deliveries[tag] = std::ssize(sizes);
  }
  for (auto& [host, user] : users) {
    user.sizes = sizes;
    if (host == sources.back())
      user.starts_at = settings.has("late") ? settings.time("late") : kNever;
    network.attach(host, std::make_unique<TreeUser>(user));
  }
  return std::make_unique<NoTotal>();
}

const Registration<WorkloadMaker> registration{
    {.category = "workload",
     .kind = "test_trees",
     .help = "",
     .parameters = {{"sources", Type::integer, "unset", "", "0..", true},
                    {"destinations", Type::integer, "unset", "", "0..", true},
                    {"sizes", Type::size, "[1MB]", "", "0..", true},
                    {"rounds", Type::integer, "1", ""},
                    {"channels", Type::integer, "1", ""},
                    {"heads", Type::flag, "false", "Trees to and from each source, as in NVLS"},
                    {"late", Type::time, "never", "When the last source starts"}}},
    make};

// A packet of 1,000 B takes 84 ns with its header, and a link 1 us.
constexpr const char* kFlat = R"(
topology: {kind: star, hosts: 8, link: {rate: 100Gbps, delay: 1us}}
switch: {flow_control: credit, aggregation: sharp}
transport: {mtu: 1000B, header: 50B, ack: 50B, cc: none}
workloads: [{kind: test_trees, late: 0us}]
)";
constexpr Time kTreePacket = 84 * kNanosecond;
constexpr const char* kTwoTiers =
    "topology={kind: leaf_spine, leaves: 2, hosts_per_leaf: 4, spines: 2}";
constexpr const char* kServer = "topology.server={kind: nvlink_h100, link: {rate: 2000Gbps}}";
constexpr const char* kLossy = "switch={flow_control: none, aggregation: switchml}";

std::string job(const std::string& keys) { return "{kind: test_trees, late: 0us, " + keys + "}"; }
std::string only(const std::string& keys) { return "workloads=[" + job(keys) + "]"; }
bool lacks_tree(const Outcome& run) {
  return run.all_warnings().find("no tree") != std::string::npos;
}
std::string diagnosis_of(const Outcome& run) { return join(run.diagnosis, "\n"); }

TEST_CASE("trees: an all-reduce takes one host's sending time and one trip") {
  const Outcome run = simulate(kFlat, {"switch.aggregation.latency=300ns"});
  run.require_sound();
  CHECK(run.last_delivery() == (1001 * kTreePacket) + (2 * kMicrosecond) + (300 * kNanosecond));
  CHECK(run.flows.size() == 8);
  CHECK(run.nodes[run.flows[0].dst].name == "switch0");
  CHECK(run.packets.data_sent == 8 * 1000);
  CHECK(run.packets.data_hops == 16 * 1000);
  for (const LinkRow& link : run.links) CHECK(link.totals.tx_bytes == 1'050'000);
}

TEST_CASE("trees: no source has finished while a destination lacks the sum") {
  const Outcome run =
      simulate(kFlat, {only("sizes: [1KB]"), "faults=[{kind: slow_receiver, host: 3, rate: 0}]"});
  CHECK(run.status == Status::stalled);
  for (const FlowRow& flow : run.flows) {
    CHECK(flow.status == FlowStatus::unfinished);
    CHECK(flow.finish == kNever);
  }
}

TEST_CASE("trees: each link of a three-tier tree carries the data once each way") {
  const std::string control = GENERATE("pfc", "credit");
  const Outcome run = simulate(kFlat, {"topology={kind: fat_tree, k: 4}", only("channels: 2"),
                                       "switch.flow_control=" + control});
  run.require_sound();
  const auto carrying = [&](Bytes bytes) {
    return std::ranges::count(run.links, bytes,
                              [](const LinkRow& link) { return link.totals.tx_bytes; });
  };
  CHECK(carrying(2'100'000) == 2 * (16 + 8 + 4));
  CHECK(carrying(0) == 2 * (48 - 28));
  CHECK(run.last_delivery() == (2005 * kTreePacket) + (6 * kMicrosecond));
}

TEST_CASE("trees: slots cap the throughput, however many channels share them") {
  const int channels = GENERATE(1, 4);
  const Outcome run = simulate(
      kFlat, {"switch.aggregation.slots=8",
              only(fmt::format("channels: {}, sizes: [{}]", channels, 800'000 / channels))});
  run.require_sound();
  const Time round_trip = 2 * (kTreePacket + kMicrosecond);
  CHECK(run.last_delivery() == (100 * round_trip) + (7 * kTreePacket));
}

TEST_CASE("trees: a late source delays the sum by its lateness") {
  const std::string switches = GENERATE(0, 1) == 0 ? "switch.aggregation=sharp" : kLossy;
  const Time on_time = simulate(kFlat, {switches}).last_delivery();
  const Outcome run = simulate(kFlat, {switches, "workloads.0.late=5s"});
  run.require_sound();
  CHECK(run.last_delivery() == on_time + (5 * kSecond));
}

TEST_CASE("trees: a tree and a flow share a link evenly") {
  const Outcome run =
      simulate(kFlat, {"workloads=[" + job("sources: [0, 1, 2], destinations: [0, 1, 2]") +
                       ", {kind: flows, flows: [{src: 0, dst: 7, size: 1MB}]}]"});
  run.require_sound();
  for (const FlowRow& flow : run.flows)
    CHECK(flow.delivered ==
          Approx((2001 * kTreePacket) + (2 * kMicrosecond)).margin(2 * kTreePacket));
}

TEST_CASE("trees: limits, and switches that cannot add, leave a job without one") {
  const std::string two_jobs = "workloads=[" + job("sources: [0, 4], destinations: [0, 4]") + ", " +
                               job("sources: [1, 5], destinations: [1, 5], channels: 3") + "]";
  CHECK_FALSE(lacks_tree(simulate(kFlat, {kTwoTiers, two_jobs})));
  for (const char* change :
       {"topology.spines=1", "switch.aggregation.trees=1", "switch.aggregation.slots=2",
        "switch.aggregation=off", "switch.tiers.spine.aggregation=off"}) {
    INFO(change);
    const Outcome run = simulate(kFlat, {kTwoTiers, two_jobs, change});
    run.require_sound();
    CHECK(lacks_tree(run));
  }
  CHECK_FALSE(lacks_tree(simulate(
      kFlat, {kTwoTiers, two_jobs, "topology.spines=1", "switch.aggregation.trees_per_port=2"})));
  CHECK(lacks_tree(simulate(kFlat, {"topology.server=nvlink_a100"})));
  CHECK(lacks_tree(simulate(kFlat, {kServer, "topology.server.multicast=false"})));
}

TEST_CASE("trees: shared NICs pass a rail's tree on, but add nothing") {
  const std::string rail = "topology={kind: rail, servers: 2, server: {gpus: 4, nics: 2}}";
  const Outcome run = simulate(kFlat, {rail, only("sources: [0, 4], destinations: [0, 4]")});
  run.require_sound();
  CHECK_FALSE(lacks_tree(run));
  CHECK(lacks_tree(simulate(kFlat, {rail})));
}

TEST_CASE("trees: a server's hundreds of trees fill its links") {
  const std::string size = GENERATE("16KiB", "128KiB");
  const Outcome run = simulate(
      kFlat, {kServer, only("heads: true, channels: 16, rounds: 8, sizes: [" + size + "]")});
  run.require_sound();
  // Each GPU feeds the 8 heads' sums and sends its own, and receives as much.
  const Bytes bytes = 9 * 16 * 8 * parse_size(size);
  const Bytes answers = 9 * 16 * 8 * divide_up(parse_size(size), 64 * kKiB) * 16;
  CHECK(run.link("host3", "scale_up0").tx_bytes == bytes + answers);
  CHECK(run.link("scale_up0", "host3").tx_bytes == bytes + answers);
  CHECK(run.last_delivery() > time_for(bytes, 2000 * kGbps));
  CHECK(run.last_delivery() < time_for(bytes, 2000 * kGbps) * 103 / 100);
}

TEST_CASE("trees: credits hold multicasts back in a server") {
  std::vector<std::string> jobs(8);
  for (std::size_t head = 0; head < jobs.size(); ++head)
    jobs[head] = job(fmt::format("sources: [{}], sizes: [16MiB]", head));
  const Outcome run = simulate(kFlat, {kServer, "workloads=[" + join(jobs, ", ") + "]"});
  run.require_sound();
  CHECK(run.last_delivery() == Approx(time_for(128 * kMiB, 2000 * kGbps)).epsilon(0.01));
  // Without back-pressure, seven eighths of the 128 MiB would queue. Each port has 64 units.
  CHECK(run.link("scale_up0", "host0").max_queue_bytes <= 8 * 64 * 64 * kKiB);
}

TEST_CASE("trees: SHARP fails on a lost packet, and says where") {
  const std::string fault = GENERATE("kind: loss, probability: 0.01", "kind: link_down");
  const std::string faults = "faults=[{" + fault + ", link: [host2, switch0], at: 10us}]";
  const Outcome run = simulate(kFlat, {faults});
  CHECK(run.status == Status::failed);
  CHECK_THAT(diagnosis_of(run), Mentions("rooted at switch0, lost packets from"));
  CHECK(run.flows[2].delivered_bytes < run.flows[2].bytes);
  if (fault != "kind: link_down") simulate(kFlat, {faults, "switch.link_retry=8"}).require_sound();
}

TEST_CASE("trees: a tree avoids links that are down from the start") {
  const Outcome run =
      simulate(kFlat, {kTwoTiers, "faults=[{kind: link_down, link: [leaf1, spine0]}]"});
  run.require_sound();
  CHECK(run.nodes[run.flows[0].dst].name == "spine1");
}

TEST_CASE("trees: a source that never sends is named") {
  const std::string switches = GENERATE(0, 1) == 0 ? "switch.aggregation=sharp" : kLossy;
  const Outcome run = simulate(kFlat, {switches, "workloads.0.late=never"});
  CHECK(run.status == Status::stalled);
  CHECK_THAT(diagnosis_of(run), Mentions("waits for message 1 from host7"));
  CHECK(run.flows[0].delivered_bytes == 0);
}

TEST_CASE("trees: SwitchML outlasts an outage, and stalls on a dead link") {
  const std::string down = "faults=[{kind: link_down, link: [host2, switch0], at: 10us}]";
  simulate(kFlat, {kLossy, down, "faults.0.until=5ms"}).require_sound();
  const Outcome run = simulate(kFlat, {kLossy, down});
  CHECK(run.status == Status::stalled);
  CHECK_THAT(diagnosis_of(run), Mentions("(link_down)"));
}

TEST_CASE("trees: repeats never stand in for a source that is missing") {
  const Outcome run = simulate(
      kFlat, {kLossy, kTwoTiers, "workloads.0.late=20ms", "transport.rto=4ms", "stop.time=19ms"});
  CHECK(run.packets.retransmitted > 7 * 256);
  CHECK(run.link("leaf1", "host4").tx_bytes == 0);
  CHECK(run.link("leaf0", "host0").tx_bytes == 0);
}

std::string some_hosts(Random& random) {
  std::vector<std::string> hosts;
  const double share = random.chance(0.5) ? 0.15 : 0.7;
  for (int host = 0; host < 16; ++host) {
    if (random.chance(share) || (host == 15 && hosts.empty()))
      hosts.push_back(std::to_string(host));
  }
  return "[" + join(hosts, ", ") + "]";
}

TEST_CASE("trees: any hosts and sizes finish beside other traffic, the same on any threads") {
  const int seed = GENERATE(range(0, 48));
  Random random(seed, 0, "trees");
  const std::string sources = some_hosts(random);
  const std::string destinations = random.chance(0.4) ? sources : some_hosts(random);
  const bool is_lossy = seed % 2 == 0;
  Overrides overrides{
      seed % 3 == 0 ? "topology={kind: torus, dims: [4, 4]}" : "topology={kind: fat_tree, k: 4}",
      is_lossy ? kLossy
               : (seed % 4 == 1 ? "switch.flow_control=pfc" : "switch.flow_control=credit"),
      fmt::format("switch.aggregation.slots={}", random.chance(0.5) ? 4 : 200),
      fmt::format("switch.aggregation.latency={}ns", random.chance(0.5) ? 0 : 150),
      fmt::format("switch.forwarding={}", random.chance(0.5) ? "cut_through" : "store_and_forward"),
      "transport.recovery=selective",
      "workloads=[" +
          job(fmt::format("sources: {}, destinations: {}, channels: 2, rounds: 2, "
                          "sizes: [0, 1, 999, 1000, 0, 0, 1001, 40000]",
                          sources, destinations)) +
          ", {kind: incast, dst: 15, senders: 6, size: 150KB}]",
      "workloads.0.late=7us"};
  if (is_lossy) {
    overrides.insert(overrides.end(), {"faults=[{kind: loss, link: all, probability: 0.03}]",
                                       "switch.threshold={kind: static, limit: 30KB}"});
  } else if (seed % 4 == 1) {
    overrides.emplace_back("switch.threshold={kind: static, limit: 10KB}");
  }
  INFO(join(overrides, "\n"));
  const Outcome run = simulate(kFlat, overrides);
  run.require_sound();
  CHECK_FALSE(lacks_tree(run));
  CHECK((run.packets.dropped > 0) == is_lossy);
  CHECK(run.buffered_bytes == 0);
  if (seed < 12) CHECK(simulate(kFlat, overrides, 3).digest == run.digest);
}

}  // namespace
}  // namespace netweave::test
