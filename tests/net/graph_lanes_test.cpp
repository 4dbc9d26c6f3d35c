#include <algorithm>
#include <array>
#include <set>

#include "core/format.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "engines/packet/world.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/simulation.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/simulate.hpp"

namespace netweave::test {
namespace {

using Edges = std::set<std::pair<int, int>>;

// Nothing but flow control holds the senders back.
constexpr const char* kUnpaced = R"(
extends: roce-100g
topology: {link: {delay: 100ns}}
transport: {cc: none, recovery: {kind: selective, loss_detection: timer}, rto: 10ms}
telemetry: off
workloads: [{kind: collective, op: all_to_all, size: 400KB}]
)";
constexpr const char* kSmallPfc =
    "switch={flow_control: {kind: pfc, reserve: 0}, threshold: {kind: static, limit: 3KB}}";
constexpr const char* kSmallCredits = "switch.flow_control={kind: credit, credits: 3300B}";

// With a host on each switch.
std::string graph_of(int switches, const Edges& edges) {
  std::vector<std::string> links;
  links.reserve(switches + edges.size());
  for (int each = 0; each < switches; ++each)
    links.push_back(fmt::format("[host{0}, switch{0}]", each));
  for (const auto& [one, other] : edges)
    links.push_back(fmt::format("[switch{}, switch{}]", one, other));
  return fmt::format("topology={{kind: graph, hosts: {0}, switches: {0}, links: [{1}]}}", switches,
                     join(links, ", "));
}

Edges ring_of(int switches) {
  Edges edges{{0, switches - 1}};
  for (int each = 1; each < switches; ++each) edges.emplace(each - 1, each);
  return edges;
}

// A ring in a random order, which stays whole without any one link, with random chords.
Edges random_edges(int switches, int chords, Random& random) {
  std::vector<int> order(switches);
  for (int each = 0; each < switches; ++each) order[each] = each;
  random.shuffle(std::span(order));
  Edges edges;
  const auto add = [&](int one, int other) {
    if (one != other) edges.emplace(std::min(one, other), std::max(one, other));
  };
  for (const auto& [one, other] : ring_of(switches)) add(order[one], order[other]);
  for (int chord = 0; chord < chords; ++chord) {
    const int one = order[random.below(switches)];
    add(one, order[random.below(switches)]);
  }
  return edges;
}

// Walks every shortest path through the switches' own lane tables. It finds the paths by Floyd and
// Warshall's method and cycles by peeling, and so shares neither with the planner.
class LaneWalk {
 public:
  // The link between the two nodes `cut` fails, if they differ, and packets may be under way then.
  LaneWalk(const Fabric& fabric, std::pair<NodeId, NodeId> cut, std::uint8_t traffic_class)
      : fabric_(fabric), topology_(fabric.topology()), cut_(std::move(cut)), class_(traffic_class) {
    for (const bool is_cut : {false, true}) hops_[is_cut ? 1 : 0] = distances(is_cut);
    for (const HostId dst : topology_.hosts()) {
      seen_.clear();
      for (const HostId src : topology_.hosts()) {
        if (src != dst) walk(topology_.link_id(src, 0), traffic_class, dst, false);
      }
    }
  }

  [[nodiscard]] bool has_cycle() const {
    auto waits = waits_;
    for (std::size_t peeled = 1; peeled > 0;) {
      std::set<Queue> waiting;
      for (const auto& [queue, awaited] : waits) waiting.insert(queue);
      peeled =
          std::erase_if(waits, [&](const auto& wait) { return !waiting.contains(wait.second); });
    }
    return !waits.empty();
  }
  [[nodiscard]] bool waits(const std::vector<std::string>& names) const {
    return std::ranges::any_of(waits_, [&](const auto& wait) {
      const Link& one = topology_.links()[wait.first.first];
      const Link& next = topology_.links()[wait.second.first];
      return names == std::vector{topology_.name(one.src), topology_.name(one.dst),
                                  topology_.name(next.dst)};
    });
  }

 private:
  using Queue = std::pair<LinkId, std::uint8_t>;
  using Matrix = std::vector<std::vector<int>>;

  [[nodiscard]] bool fails(const Link& link) const {
    return std::pair(link.src, link.dst) == cut_ || std::pair(link.dst, link.src) == cut_;
  }
  [[nodiscard]] Matrix distances(bool is_cut) const {
    const std::size_t nodes = topology_.nodes().size();
    Matrix hops(nodes, std::vector(nodes, 1000));
    for (std::size_t node = 0; node < nodes; ++node) hops[node][node] = 0;
    for (const Link& link : topology_.links()) {
      if (!is_cut || !fails(link)) hops[link.src][link.dst] = 1;
    }
    for (std::size_t via = 0; via < nodes; ++via) {
      for (std::vector<int>& row : hops) {
        for (std::size_t to = 0; to < nodes; ++to)
          row[to] = std::min(row[to], row[via] + hops[via][to]);
      }
    }
    return hops;
  }
  void walk(LinkId id, std::uint8_t lane, HostId dst, bool is_cut) {
    const Link& in = topology_.links()[id];
    if (in.dst == dst && lane != class_) FAIL("a host got a borrowed lane");
    if (in.dst == dst || !seen_.emplace(id, lane, is_cut).second) return;
    if (!is_cut) walk(id, lane, dst, true);
    const VirtualLanes& lanes = fabric_.plan_of(in.dst).lanes;
    const Matrix& hops = hops_[is_cut ? 1 : 0];
    for (const Link& out : topology_.links_from(in.dst)) {
      if ((is_cut && fails(out)) || hops[out.dst][dst] != hops[out.src][dst] - 1) continue;
      const Queue next{
          topology_.link_id(out.src, out.src_port),
          lanes.change_at(out.src) ? lanes.after(lane, out.src, in.dst_port, out.src_port) : lane};
      waits_.emplace(Queue{id, lane}, next);
      walk(next.first, next.second, dst, is_cut);
    }
  }

  const Fabric& fabric_;
  const Topology& topology_;
  std::pair<NodeId, NodeId> cut_;
  std::uint8_t class_;
  std::array<Matrix, 2> hops_;
  std::set<std::tuple<LinkId, std::uint8_t, bool>> seen_;
  std::set<std::pair<Queue, Queue>> waits_;
};

// The nodes of the cycle that a warning names, with the first again at the end.
std::vector<std::string> named_cycle(const Settings& scenario) {
  const std::string warnings = join(scenario.findings().warnings, "\n");
  const std::size_t at = warnings.find("in the cycle ");
  if (at == std::string::npos) return {};
  const std::string text = warnings.substr(at, warnings.find(';', at) - at);
  std::vector<std::string> names;
  for (const std::string_view word : split_words(text)) {
    if (word.starts_with("switch")) names.emplace_back(word);
  }
  return names;
}

TEST_CASE("graph lanes: random graphs have no cycle of waits, before or after a link fails") {
  const int seed = GENERATE(range(0, 40));
  Random random(seed, 0, "graph");
  const int switches = 6 + static_cast<int>(random.below(20));
  const Edges edges = random_edges(switches, static_cast<int>(random.below(switches)), random);
  const auto [one, other] = *std::next(edges.begin(), random.below(edges.size()));
  Overrides overrides{graph_of(switches, edges), "workloads=[{kind: permutation, size: 1KB}]"};
  std::pair<NodeId, NodeId> cut;
  if (seed % 2 == 1) {
    cut = {switches + one, switches + other};
    overrides.push_back(fmt::format(
        "faults=[{{kind: link_down, link: [switch{}, switch{}], at: 1us}}]", one, other));
  }
  INFO(join(overrides, "\n"));

  // With fewer lanes than it wants, it names a cycle exactly when there is one.
  for (const std::string lanes : {"auto", "2", "1"}) {
    overrides.push_back("switch.routing.lanes=" + lanes);
    const Settings scenario = parse_scenario(kUnpaced, overrides);
    const Simulation simulation(scenario);
    const std::vector<std::string> cycle = named_cycle(scenario);
    if (lanes == "auto") CHECK(cycle.empty());
    for (const std::uint8_t traffic_class : {3, 7}) {
      const LaneWalk walk(simulation.world().fabric, cut, traffic_class);
      CHECK(walk.has_cycle() == !cycle.empty());
      for (std::size_t hop = 0; hop + 1 < cycle.size(); ++hop)
        CHECK(
            walk.waits({cycle[hop], cycle[hop + 1], cycle[hop + 2 < cycle.size() ? hop + 2 : 1]}));
    }
  }
}

TEST_CASE("graph lanes: a graph that deadlocks on one lane finishes with its own") {
  const char* flow_control = GENERATE(kSmallPfc, kSmallCredits);
  const int seed = GENERATE(0, 1, 2);
  Random random(seed, 0, "graph");
  Overrides overrides{graph_of(16, random_edges(16, 2 * seed, random)), flow_control};
  const Outcome run = simulate(kUnpaced, overrides);
  run.require_sound();
  CHECK(run.total(&LinkTotals::drops) == 0);
  CHECK(run.packets.retransmitted == 0);
  CHECK(simulate(kUnpaced, overrides, 2).digest == run.digest);

  overrides.emplace_back("switch.routing.lanes=1");
  const Outcome stuck = simulate(kUnpaced, overrides);
  CHECK(stuck.status == Status::deadlock);
  CHECK_THAT(stuck.all_warnings(), Mentions("can deadlock in the cycle switch"));
}

TEST_CASE("graph lanes: they hold when a failure lengthens the routes under load") {
  // While the hub is there, no route takes more than two links of the rim.
  Edges wheel = ring_of(12);
  for (int each = 0; each < 12; ++each) wheel.emplace(each, 12);
  const std::string topology = graph_of(13, wheel);
  Overrides overrides{topology,
                      GENERATE(kSmallPfc, kSmallCredits),
                      "workloads.0.hosts=[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]",
                      "faults=[{kind: switch_down, switch: switch12, at: 60us}]",
                      "reconvergence={local: 1us, global: 2us}",
                      "transport.rto=300us"};
  const Outcome run = simulate(kUnpaced, overrides);
  run.require_sound();
  CHECK(run.drops(DropCause::link_down) > 0);
  overrides.emplace_back("switch.routing.lanes=1");
  CHECK(simulate(kUnpaced, overrides).status == Status::deadlock);
}

TEST_CASE("graph lanes: routes without a cycle get no lanes") {
  const Edges line{{0, 1}, {1, 2}, {2, 3}, {2, 4}};
  const Edges triangle = ring_of(3);
  for (const std::string& topology : {graph_of(5, line), graph_of(3, triangle)}) {
    const Simulation simulation(parse_scenario(kUnpaced, {topology}));
    CHECK(simulation.world().fabric.graph_channels()->count() == 1);
  }
  const Simulation ring(parse_scenario(kUnpaced, {graph_of(30, ring_of(30))}));
  CHECK(ring.world().fabric.graph_channels()->count() == 2);
}

}  // namespace
}  // namespace netweave::test
