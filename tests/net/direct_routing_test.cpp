#include <algorithm>

#include "core/format.hpp"
#include "core/registry.hpp"
#include "core/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/simulate.hpp"

namespace netweave::test {
namespace {

// Nothing but flow control holds the senders back. A packet takes 83.84 ns on a link.
constexpr const char* kBase = R"(
extends: roce-100g
topology: {kind: torus, dims: [8], link: {delay: 100ns}}
transport: {cc: none, recovery: {kind: selective, loss_detection: timer}, rto: 10ms}
telemetry: off
workloads: [{kind: flows, flows: [{src: 0, dst: 1, size: 1KB}]}]
)";
constexpr const char* kTightPfc =
    "switch={flow_control: {kind: pfc, reserve: 0}, threshold: {kind: static, limit: 3KB}}";
constexpr const char* kTightCredits = "switch.flow_control={kind: credit, credits: 3300B}";

constexpr const char* kDragonfly =
    "topology={kind: dragonfly, routers_per_group: 3, global_links: 2, hosts_per_router: 1}";
constexpr const char* kDragonflyPlus =
    "topology={kind: dragonfly_plus, groups: 9, leaves_per_group: 4, global_links: 2}";

// Each host sends `size` to the hosts that are these numbers ahead of it.
std::string shifts(int hosts, const std::vector<int>& aheads, const std::string& size) {
  std::string csv = "src,dst,size,start\n";
  for (int src = 0; src < hosts; ++src) {
    for (const int ahead : aheads)
      csv += fmt::format("{},{},{},0\n", src, (src + ahead) % hosts, size);
  }
  return "workloads=[{kind: flows, format: csv, path: '" + scratch_file(csv) + "'}]";
}

std::string lone_flow(int src, int dst, const std::string& size = "20500B") {
  return fmt::format("workloads.0.flows=[{{src: {}, dst: {}, size: {}}}]", src, dst, size);
}

// From each of `hosts` to each other, one at a time.
std::string flows_in_turn(int hosts, Bytes size = 3500) {
  std::string csv = "src,dst,size,start\n";
  for (int pair = 0; pair < hosts * hosts; ++pair) {
    if (pair / hosts == pair % hosts) continue;
    csv += fmt::format("{},{},{},{}us\n", pair / hosts, pair % hosts, size, 100 * pair);
  }
  return "workloads=[{kind: flows, format: csv, path: '" + scratch_file(csv) + "'}]";
}

std::int64_t flows_at_ideal(const Outcome& run) {
  return std::ranges::count_if(
      run.flows, [](const FlowRow& flow) { return flow.finish - flow.start == flow.ideal; });
}

// One that weighs queues then detours even where the buffers are tight.
std::string eager(const std::string& kind) {
  const Model* model = registry::find_model("routing", kind);
  const bool weighs = std::ranges::count(model->parameters, "threshold", &Parameter::name) > 0;
  return "switch.routing={kind: " + kind + (weighs ? ", threshold: 0, bias: 1}" : "}");
}

struct DirectNetwork {
  const char* topology;
  std::vector<std::string> refused;
  std::string busy_link = "[switch0, switch1]";
};

std::vector<DirectNetwork> networks() {
  const std::vector<std::string> no_groups{"pod_adaptive", "progressive", "ugal", "valiant"};
  return {{"topology={kind: torus, dims: [4, 4]}", no_groups},
          {"topology={kind: torus, dims: [9], hosts_per_router: 2}", no_groups},
          {"topology={kind: hyperx, dims: [3, 3, 2]}", no_groups},
          {kDragonfly, {"dimension_order", "pod_adaptive"}},
          {"topology={kind: dragonfly_plus, leaves_per_group: 2}",
           {"dimension_order", "pod_adaptive"},
           "[spine0, spine3]"},
          {"topology={kind: fat_tree_pods, k: 4, global_links: 3}",
           {"dimension_order"},
           "[spine0, spine2]"}};
}

}  // namespace

TEST_CASE(
    "every direct network completes a lossless all-to-all under every routing that it admits") {
  const char* flow_control = GENERATE(kTightPfc, kTightCredits);
  for (const DirectNetwork& network : networks()) {
    for (const Model* model : registry::models("routing")) {
      const std::string kind(model->kind);
      const Overrides scenario{network.topology, eager(kind), flow_control,
                               "workloads=[{kind: collective, op: all_to_all, size: 200KB}]"};
      INFO(join(scenario, "\n"));
      const bool needs_leaves = kind == "conga" || kind == "conweave" || kind == "two_hop";
      if (needs_leaves || std::ranges::count(network.refused, kind) > 0) {
        CHECK_THROWS_WITH(simulate(kBase, scenario), Mentions("'" + kind + "' needs"));
        continue;
      }
      const Outcome run = simulate(kBase, scenario);
      run.require_sound();
      CHECK(run.total(&LinkTotals::drops) == 0);
      CHECK(run.packets.retransmitted == 0);
      CHECK(run.buffered_bytes == 0);
    }
  }
}

TEST_CASE("a ring deadlocks on one lane, and not with those of a file or a torus") {
  const char* flow_control = GENERATE(kTightPfc, kTightCredits);
  const char* acks = GENERATE("transport.ack_class=7", "transport.ack_class=data");
  std::string ring = "16 8 16  8 9 10 11 12 13 14 15\n";
  for (int node = 0; node < 8; ++node) {
    ring += fmt::format("{0} {1} 100Gbps 100ns 0\n{1} {2} 100Gbps 100ns 0\n", node, 8 + node,
                        8 + ((node + 1) % 8));
  }
  const std::string load = shifts(8, {3}, "300KB");
  const Outcome stuck =
      simulate(kBase, {topology_file(ring), flow_control, acks, load, "switch.routing.lanes=1"});
  CHECK(stuck.status == Status::deadlock);
  simulate(kBase, {topology_file(ring), flow_control, acks, load}).require_sound();
  const Outcome run = simulate(kBase, {flow_control, acks, load});
  run.require_sound();
  CHECK(run.total(&LinkTotals::drops) == 0);
}

TEST_CASE("acknowledgements change channel too") {
  // They are as large as the data, and so fill their own buffers round the ring.
  const Outcome run = simulate(
      kBase, {kTightCredits, "transport.mtu=100B", "transport.ack=1000B", shifts(8, {3}, "20KB")});
  run.require_sound();
  CHECK(run.total(&LinkTotals::drops) == 0);
}

TEST_CASE("a class keeps its share of a link on whichever channels it comes") {
  // Class 3 meets itself on the link from switch1 to switch2, before and after the dateline.
  const Outcome run = simulate(kBase, {"topology.hosts_per_router=2", kTightCredits,
                                       "switch.flow_control.credits=20KB", R"(workloads=[
      {kind: flows, class: 4, flows: [{src: 3, dst: 5, size: 1MB}]},
      {kind: flows, class: 3, flows: [{src: 14, dst: 4, size: 2MB}, {src: 2, dst: 4, size: 2MB}]}])"});
  run.require_sound();
  CHECK(static_cast<double>(run.fct(0)) == Approx(2 * 1000 * 83'840).epsilon(0.02));
}

TEST_CASE("a routing that needs more than eight channels is refused, unless the fabric is lossy") {
  Overrides scenario{"topology.dims=[6, 6]", "switch.routing=ecmp"};
  CHECK_THROWS_WITH(simulate(kBase, scenario),
                    Mentions("needs 12 virtual channels") && Mentions("dimension_order"));
  scenario.emplace_back("switch.flow_control=none");
  simulate(kBase, scenario).require_sound();
  CHECK_THROWS_WITH(simulate(kBase, {kDragonflyPlus, "switch.tiers.spine.routing=ugal"}),
                    Mentions("must agree"));
}

TEST_CASE("a lone flow on a minimal route takes its ideal time") {
  const char* forwarding =
      GENERATE("switch.forwarding=store_and_forward", "switch.forwarding=cut_through");
  for (const DirectNetwork& network : networks()) {
    INFO(network.topology);
    const Outcome run =
        simulate(kBase, {network.topology, forwarding, "switch.latency=70ns", flows_in_turn(16)});
    run.require_sound();
    CHECK(flows_at_ideal(run) == 16 * 15);
  }
  for (const char* routing : {"switch.routing=ugal", "switch.routing=adaptive"}) {
    CHECK(flows_at_ideal(
              simulate(kBase, {kDragonflyPlus, forwarding, routing, lone_flow(0, 100)})) == 1);
  }
  CHECK(flows_at_ideal(simulate(
            kBase, {kDragonfly, forwarding, "topology.global_link={rate: 40Gbps, delay: 2us}",
                    flows_in_turn(21)})) == 21 * 20);
}

TEST_CASE("a lone flow takes its ideal time under a routing that could detour") {
  const std::string routing = GENERATE("ugal", "progressive", "shortest");
  const std::string global =
      GENERATE("{}", "{rate: 800Gbps, delay: 5ns}", "{rate: 40Gbps, delay: 2us}");
  CAPTURE(routing, global);
  CHECK(flows_at_ideal(simulate(kBase, {kDragonfly, "switch.routing=" + routing,
                                        "topology.global_link=" + global, flows_in_turn(21)})) ==
        21 * 20);
}

TEST_CASE("the ideal time of a flow that detours is that of the quickest route") {
  // Two global links can save a hop, but these are far too long to be worth it.
  const Overrides fabric{kDragonfly, "topology.global_link={delay: 2us}", flows_in_turn(21, 1000)};
  Overrides detouring = fabric;
  detouring.emplace_back("switch.routing=valiant");
  const Outcome minimal = simulate(kBase, fabric);
  const Outcome valiant = simulate(kBase, detouring);
  for (std::size_t flow = 0; flow < minimal.flows.size(); ++flow)
    REQUIRE(valiant.flows[flow].ideal == minimal.fct(flow));
}

TEST_CASE("no detour beats the ideal time, however fast or slow the global links") {
  const std::string routing = GENERATE("valiant", "progressive", "shortest");
  const std::string global = GENERATE("{}", "{rate: 800Gbps, delay: 5ns}", "{rate: 10Gbps}");
  CAPTURE(routing, global);
  simulate(kBase,
           {kDragonfly, "switch.routing=" + routing, "topology.uplink={rate: 25Gbps, delay: 1us}",
            "topology.global_link=" + global, flows_in_turn(21)})
      .require_sound();
}

TEST_CASE("shortest routing takes two global links where they save a hop") {
  const Outcome minimal = simulate(kBase, {kDragonfly, flows_in_turn(21)});
  const Outcome shortest =
      simulate(kBase, {kDragonfly, "switch.routing=shortest", flows_in_turn(21)});
  // Floyd and Warshall's distances.
  const std::size_t nodes = shortest.nodes.size();
  std::vector<std::vector<int>> hops(nodes, std::vector<int>(nodes, 99));
  for (const LinkRow& link : shortest.links) hops[link.src][link.dst] = 1;
  for (std::size_t via = 0; via < nodes; ++via) {
    for (auto& row : hops) {
      for (std::size_t to = 0; to < nodes; ++to)
        row[to] = std::min(row[to], row[via] + hops[via][to]);
    }
  }
  int packet_hops = 0;
  for (const FlowRow& flow : shortest.flows) packet_hops += 4 * hops[flow.src][flow.dst];
  CHECK(shortest.packets.data_hops == packet_hops);
  CHECK(minimal.packets.data_hops > packet_hops);
}

TEST_CASE("dimension order takes the first dimension first, over all parallel links") {
  const Outcome run = simulate(kBase, {"topology.dims=[5, 5]", "topology.parallel_links=2",
                                       "transport.paths=spray", lone_flow(0, 9, "100KB")});
  run.require_sound();
  for (const auto& [from, to] :
       {std::pair("switch0", "switch4"), std::pair("switch4", "switch9")}) {
    const std::size_t first = run.link_index(from, to);
    CHECK(run.links[first].totals.tx_bytes + run.links[first + 1].totals.tx_bytes == 104'800);
    CHECK(run.links[first].totals.tx_bytes == Approx(52'400).epsilon(0.3));
  }
}

TEST_CASE("when each group sends to the next, minimal routing collapses and detours recover") {
  const std::string fabric = GENERATE("roce-100g", "uec-400g");
  const auto goodput = [&](const std::string& routing) {
    const Outcome run =
        simulate("{transport: {recovery: selective}, telemetry: off}",
                 {"extends=" + fabric, kDragonflyPlus, "switch.routing=" + routing,
                  fabric == "uec-400g" ? "transport.cc=nscc" : "transport.cc=none",
                  fabric == "uec-400g" ? "switch.flow_control=none" : "switch.flow_control=credit",
                  shifts(144, {16}, fabric == "uec-400g" ? "1MB" : "200KB")});
    run.require_sound();
    const double seconds = static_cast<double>(run.last_delivery()) / kSecond;
    return static_cast<double>(run.flows[0].bytes) * 8 / seconds /
           static_cast<double>(run.links[0].rate);
  };
  CAPTURE(fabric);
  // Sixteen hosts share one link.
  const double minimal = goodput("minimal");
  CHECK(minimal < 1.0 / 16);
  CHECK(minimal > 0.85 / 16);
  CHECK(goodput("adaptive") > 2.0 / 16);
  CHECK(goodput("valiant") > 2.0 / 16);
  // Only back-pressure tells a leaf of a spine's queue.
  if (fabric == "roce-100g") CHECK(goodput("ugal") > 2.0 / 16);
}

TEST_CASE("joined pods hash within a pod and adapt between pods") {
  const Overrides scenario{"topology={kind: fat_tree_pods, k: 8}", kTightCredits,
                           "switch.flow_control.credits=20KB", shifts(80, {16}, "200KB")};
  Overrides minimal = scenario;
  minimal.emplace_back("switch.routing=minimal");
  CHECK(simulate(kBase, scenario).last_finish() < simulate(kBase, minimal).last_finish() * 2 / 3);

  const Outcome lone = simulate(kBase, {scenario[0], lone_flow(0, 79, "100KB")});
  int uplinks_used = 0;
  for (const char* spine : {"spine0", "spine1", "spine2", "spine3"}) {
    if (lone.link("leaf0", spine).tx_bytes > 0) ++uplinks_used;
  }
  CHECK(uplinks_used == 1);
}

TEST_CASE("detours give one digest on any number of threads, and fit HPCC's records") {
  const std::string routing = GENERATE("valiant", "ugal", "progressive");
  const Overrides scenario{kDragonfly, eager(routing), kTightPfc, "transport.cc=hpcc",
                           shifts(21, {3}, "100KB")};
  const Outcome run = simulate(kBase, scenario);
  run.require_sound();
  CHECK(simulate(kBase, scenario, 2).digest == run.digest);
}

TEST_CASE("after a link between routers fails under load, every flow finishes") {
  const char* fast = "reconvergence={local: 5us, global: 30us}";
  for (const DirectNetwork& network : networks()) {
    for (const std::string kind : {"auto", "adaptive", "valiant", "shortest"}) {
      if (std::ranges::count(network.refused, kind) > 0) continue;
      CAPTURE(network.topology, kind);
      const Outcome run =
          simulate(kBase, {network.topology, eager(kind), fast, "transport.rto=200us",
                           shifts(16, {1, 2, 5}, "100KB"),
                           "faults=[{kind: link_down, at: 2us, link: " + network.busy_link + "}]"});
      run.require_sound();
      CHECK(run.total(&LinkTotals::drops) > 0);
    }
  }
}

TEST_CASE("the routes that follow a failure do not beat the ideal time") {
  const std::string global = GENERATE("{}", "{rate: 800Gbps, delay: 5ns}");
  simulate(kBase, {kDragonfly, "topology.global_link=" + global, flows_in_turn(21),
                   "faults=[{kind: link_down, link: [switch0, switch1]}]"})
      .require_sound();
}

TEST_CASE("a lone flow takes its ideal time before a failure, after it and after the repair") {
  const std::string uplink = GENERATE("{}", "{rate: 25Gbps, delay: 1us}");
  const std::string outage = GENERATE("at: 0", "at: 10.05ms, until: 30.05ms");
  CAPTURE(uplink, outage);
  const Outcome run =
      simulate(kBase, {kDragonfly, "topology.uplink=" + uplink, flows_in_turn(21),
                       "reconvergence={local: 1us, global: 2us}",
                       "faults=[{kind: link_down, link: [switch0, switch1], " + outage + "}]"});
  CHECK(flows_at_ideal(run) == 21 * 20);
}

TEST_CASE("the ideal time does not join the short links of different routes") {
  const Outcome run = simulate(
      kBase, {topology_file("6 4 6  2 3 4 5  0 2 100Gbps 1us 0  2 3 100Gbps 1us 0  3 5 100Gbps 9us "
                            "0  2 4 100Gbps 9us 0  4 5 100Gbps 1us 0  5 1 100Gbps 1us 0")});
  CHECK(run.flows[0].ideal == (4 * (83'840 + 4'800)) + (24 * kMicrosecond));
  CHECK(flows_at_ideal(run) == 1);
}

TEST_CASE("a failure changes the ideal time of no flow whose routes it spares") {
  const Overrides fabric{
      "topology={kind: leaf_spine, leaves: 3, hosts_per_leaf: 1, spines: 2, uplink: {rate: "
      "25Gbps}}",
      "reconvergence={local: 1us, global: 2us}", lone_flow(0, 1, "100KB")};
  Overrides failing = fabric;
  failing.emplace_back("faults=[{kind: link_down, link: [leaf2, spine0], at: 5us, until: 15us}]");
  const Outcome run = simulate(kBase, failing);
  CHECK(run.flows[0].ideal == simulate(kBase, fabric).fct(0));
  CHECK(flows_at_ideal(run) == 1);
}

TEST_CASE("a flow that is rerouted to a quicker route does not beat its ideal time") {
  // The route of fewest hops has a link of 50 us, and fails before the flow's first packet leaves.
  const Outcome run =
      simulate(kBase, {topology_file("5 3 5  2 3 4  0 2 100Gbps 1us 0  2 3 100Gbps 50us 0  2 4 "
                                     "100Gbps 1us 0  4 3 100Gbps 1us 0  3 1 100Gbps 1us 0"),
                       "reconvergence={local: 0, global: 0}", lone_flow(0, 1, "10KB"),
                       "faults=[{kind: link_down, link: [switch2, switch3], at: 1ns}]"});
  run.require_sound();
  CHECK(run.flows[0].ideal == (13 * 83'840) + (4 * 4'800) + (8 * kMicrosecond));
  CHECK(flows_at_ideal(run) == 1);
}

TEST_CASE("pinned data takes its listed route, minimal or not") {
  const std::string clos = "topology={kind: leaf_spine, leaves: 3, hosts_per_leaf: 1, spines: 4}";
  const auto pin = [](const std::string& path) {
    return "switch.routing={kind: pinned, routes: [{src: 0, dst: 1, path: [" + path + "]}]}";
  };
  for (const std::string spine : {"spine0", "spine3"}) {
    const Outcome run =
        simulate(kBase, {clos, pin("leaf0, " + spine + ", leaf1"), lone_flow(0, 1, "10KB")});
    CHECK(run.link("leaf0", spine).tx_bytes == 10'480);
    CHECK(flows_at_ideal(run) == 1);
  }
  const Outcome valley = simulate(kBase, {clos, pin("leaf0, spine1, leaf2, spine2, leaf1"),
                                          "transport.cc=hpcc", lone_flow(0, 1, "10KB")});
  valley.require_sound();
  CHECK(valley.packets.data_hops == 10 * 6);
  CHECK(flows_at_ideal(simulate(
            kBase, {clos, pin("leaf0, spine1, leaf2, spine2, leaf1"), lone_flow(0, 1)})) == 1);

  const auto refuses = [&](const std::string& path, const std::string& cause) {
    CHECK_THROWS_WITH(simulate(kBase, {clos, pin(path)}), Mentions(cause));
  };
  refuses("leaf0, leaf1", "no link joins leaf0 to leaf1");
  refuses("spine0, leaf1", "no link joins host0 to spine0");
  refuses("leaf0, spine0, leaf0, spine1, leaf1", "leaf0 is listed twice");
  refuses("leaf0, spine9, leaf1", "spine9");
}

}  // namespace netweave::test
