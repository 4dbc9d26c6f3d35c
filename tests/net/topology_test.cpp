#include "net/fabric_plan.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/settings.hpp"
#include "tests/support/simulate.hpp"

namespace netweave::test {
namespace {

FabricPlan topology_plan(const std::string& topology) {
  return {settings_from("topology", topology), settings_from("switch", "{}")};
}

}  // namespace

TEST_CASE("a fat-tree has the counts of its closed form") {
  const int k = GENERATE(2, 4, 8);
  const FabricPlan plan = topology_plan("{kind: fat_tree, k: " + std::to_string(k) + "}");
  CHECK(std::ssize(plan.topology().hosts()) == k * k * k / 4);
  CHECK(std::ssize(plan.topology().nodes()) == (k * k * k / 4) + (5 * k * k / 4));
  CHECK(std::ssize(plan.topology().links()) == 2 * 3 * k * k * k / 4);
  CHECK(plan.network_routes().most_hops() == 6);
}

TEST_CASE("computed up/down routes are the shortest paths of the graph") {
  const std::string topology =
      GENERATE("{kind: star, hosts: 3}", "{kind: fat_tree, k: 6}",
               "{kind: fat_tree, k: 8, oversubscription: 2, core_oversubscription: 4}",
               "{kind: leaf_spine, leaves: 3, hosts_per_leaf: 2, spines: 2, parallel_links: 2}");
  const FabricPlan plan = topology_plan(topology);
  const auto searched = shortest_path_routes(plan.topology());
  CHECK(searched->most_hops() == plan.network_routes().most_hops());
  int differing = 0;
  for (NodeId node = 0; node < plan.topology().nodes().size(); ++node) {
    for (const HostId dst : plan.topology().hosts()) {
      const auto computed = plan.network_routes().next_hops(node, dst);
      if (node != dst && !std::ranges::equal(computed, searched->next_hops(node, dst))) ++differing;
    }
  }
  CHECK(differing == 0);
}

TEST_CASE("oversubscription divides the throughput between leaves") {
  const Outcome run = simulate(R"(
extends: uec-400g
topology: {kind: fat_tree, k: 4, oversubscription: 2}
workloads: [{kind: flows, flows: [{src: 0, dst: 14, size: 40MB}, {src: 1, dst: 15, size: 40MB}]}]
)");
  run.require_sound();
  CHECK(static_cast<double>(run.last_finish()) == Approx(80e6 * 4160 / 4096 * 20).epsilon(0.05));
}

TEST_CASE("there is no fixed limit on ports or nodes") {
  const std::string topology =
      GENERATE("topology={kind: star, hosts: 4000}", "topology={kind: fat_tree, k: 64}");
  const Outcome run =
      simulate(kStar, {topology, "workloads.0.flows.0={src: 3999, dst: 0, size: 10KB}"});
  run.require_sound();
  CHECK(run.fct(0) == run.flows[0].ideal);
}

TEST_CASE("a host with two NICs uses both") {
  const Outcome run = simulate(
      kStar, {topology_file(
                  "4 2 4  2 3  0 2 1Gbps 1us 0  0 3 1Gbps 1us 0  1 2 1Gbps 1us 0  1 3 1Gbps 1us 0"),
              "transport.paths={kind: qps, count: 32}"});
  run.require_sound();
  CHECK(run.link("host1", "switch2").tx_bytes > 0);
  CHECK(run.link("host1", "switch3").tx_bytes > 0);
}

TEST_CASE("a topology file keeps its ids and warns of lines that it ignores") {
  const Outcome run = simulate(
      kStar,
      {topology_file("\xEF\xBB\xBF"
                     "3 1 2\r\n0\r\n0 1 25Gbps 0.001ms 0\r\n0 2 25Gbps 1000ns 0\r\nNotes\r\n"),
       "workloads.0.flows.0.dst=2"});
  run.require_sound();
  CHECK(run.nodes[0].name == "switch0");
  CHECK(run.nodes[2].name == "host2");
  CHECK(run.links[0].rate == 25 * kGbps);
  CHECK_THAT(run.all_warnings(), Mentions(":5: the file announces 2 links"));
}

TEST_CASE("a bad topology is refused with its cause") {
  const auto refuses = [](const std::string& topology, const std::string& cause) {
    CHECK_THROWS_WITH(simulate(kStar, {topology}), Mentions(cause));
  };
  refuses(topology_file("3 1 1\n2\n0 2 1Gbps 1us 0"), "host1 cannot reach host0");
  refuses(topology_file("3 0 2\n0 2 1Gbps 1us 0\n1 2 1Gbps 1us 0"), "host1 cannot reach host0");
  refuses(topology_file("3 1 2\n2\n0 2 1Gbps 1us 0"), "only 1 lines");
  refuses(topology_file("3 1 2\n2\n0 2 1Gbps 1us 0\n1 7 1Gbps 1us 0"), ":4: there is no node 7");
  refuses(topology_file("3 1 2\n2\n0 2 100 1us 0\n1 2 1Gbps 1us 0"), ":3: '100' needs a unit");
  refuses(topology_file(""), "the file ends");
  refuses("topology={kind: fat_tree, k: 5}", "must be even");
  refuses("topology={kind: fat_tree, k: 1000}", "the limits are");
  refuses("topology={kind: fat_tree, k: 8, oversubscription: 3}", "must divide");
}

}  // namespace netweave::test
