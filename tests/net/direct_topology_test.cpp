#include <algorithm>
#include <set>

#include "core/format.hpp"
#include "net/fabric_plan.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/settings.hpp"

namespace netweave::test {
namespace {

FabricPlan plan_of(const std::string& topology) {
  return {settings_from("topology", topology), settings_from("switch", "{}")};
}

struct Counts {
  int hosts;
  int switches;
  int cables_between_switches;
  int diameter;  // in links, the hosts' included
  int cut;       // in cables
};

// A router is on the side of its first host, and a spine on that of its first leaf.
int cables_across(const Topology& topology, const std::vector<HostId>& half) {
  std::vector<int> side(topology.nodes().size());
  for (const HostId host : half) side[host] = 1;
  const auto hosts = static_cast<NodeId>(topology.hosts().size());
  for (NodeId node = hosts; node < side.size(); ++node)
    side[node] = side[topology.links_from(node)[0].dst];
  return static_cast<int>(std::ranges::count_if(
      topology.links(), [&](const Link& link) { return side[link.src] > side[link.dst]; }));
}

void check_counts(const std::string& yaml, const Counts& expected) {
  INFO(yaml);
  const FabricPlan plan = plan_of(yaml);
  const Topology& topology = plan.network();
  CHECK(std::ssize(topology.hosts()) == expected.hosts);
  CHECK(std::ssize(topology.nodes()) == expected.hosts + expected.switches);
  CHECK(std::ssize(topology.links()) == 2 * (expected.hosts + expected.cables_between_switches));
  CHECK(plan.network_routes().most_hops() == expected.diameter);
  CHECK(std::ssize(plan.bisection_half()) == expected.hosts / 2);
  CHECK(cables_across(topology, plan.bisection_half()) == expected.cut);
}

// The lengths of all routes from a node, and the links that they use.
std::set<int> follow(const FabricPlan& plan, NodeId node, HostId dst, std::set<LinkId>& used) {
  if (node == dst) return {0};
  std::set<int> lengths;
  for (const PortId port : plan.network_routes().next_hops(node, dst)) {
    used.insert(plan.network().link_id(node, port));
    for (const int rest : follow(plan, plan.network().links_from(node)[port].dst, dst, used)) {
      lengths.insert(rest + 1);
    }
  }
  return lengths;
}

}  // namespace

TEST_CASE("a torus has the counts, diameter and bisection of its closed form") {
  const int k = GENERATE(4, 6, 8);
  check_counts(fmt::format("{{kind: torus, dims: [{}]}}", k), {k, k, k, (k / 2) + 2, 2});
  const int cube = k * k * k;
  check_counts(fmt::format("{{kind: torus, dims: [{0}, {0}, {0}]}}", k),
               {cube, cube, 3 * cube, (3 * k / 2) + 2, 2 * k * k});
  // The cut is across the longest dimension, wherever that stands.
  check_counts(
      fmt::format("{{kind: torus, dims: [{}, 3], hosts_per_router: 2, parallel_links: 2}}", k),
      {6 * k, 3 * k, 12 * k, (k / 2) + 3, 12});
}

TEST_CASE("a torus of twos is a hypercube") {
  check_counts("{kind: torus, dims: [2, 2, 1, 2, 2, 2]}", {32, 32, 5 * 16, 7, 16});
}

TEST_CASE("a HyperX has the counts, diameter and bisection of its closed form") {
  const int s = GENERATE(2, 4, 6);
  const int routers = s * 8;
  check_counts(fmt::format("{{kind: hyperx, dims: [{}, 8], hosts_per_router: 3}}", s),
               {3 * routers, routers, routers * (s - 1 + 7) / 2, 4, routers * s / 4});
}

TEST_CASE("a dragonfly has the counts, diameter and bisection of its closed form") {
  const int h = GENERATE(3, 5, 7);
  const int a = (2 * h) + 1;
  const int g = (a * h) + 1;
  check_counts(fmt::format("{{kind: dragonfly, routers_per_group: {}, global_links: {}, "
                           "hosts_per_router: 2}}",
                           a, h),
               {2 * a * g, a * g, (g * a * (a - 1) / 2) + (g * (g - 1) / 2), 5, g * g / 4});
}

TEST_CASE(
    "a Dragonfly+ and joined pods have the counts, diameter and bisection of their closed forms") {
  const int n = GENERATE(3, 5, 7);
  const int g = (n * n) + 1;
  check_counts(fmt::format("{{kind: dragonfly_plus, leaves_per_group: {}}}", n),
               {g * n * n, 2 * g * n, (g * n * n) + (g * (g - 1) / 2), 5, g * g / 4});
  const int pods = n + 1;
  check_counts(
      fmt::format("{{kind: fat_tree_pods, k: {}}}", 2 * n),
      {pods * n * n, 2 * pods * n, (pods * n * n) + (n * pods * n / 2), 5, n * pods * pods / 4});
}

TEST_CASE("the narrowest cut runs through the groups where the global links are many") {
  check_counts("{kind: dragonfly_plus, leaves_per_group: 2, groups: 2, global_links: 8}",
               {8, 8, 8 + 16, 5, 4});
}

TEST_CASE("computed routes of a torus, a HyperX and pods are the shortest paths of the graph") {
  const std::string yaml =
      GENERATE("{kind: torus, dims: [4, 5, 2]}", "{kind: torus, dims: [1], hosts_per_router: 2}",
               "{kind: torus, dims: [3, 6], hosts_per_router: 2, parallel_links: 2}",
               "{kind: hyperx, dims: [4, 2, 3], parallel_links: 2}",
               "{kind: fat_tree_pods, k: 6, parallel_links: 2}",
               "{kind: fat_tree_pods, k: 4, pods: 3, global_links: 4}");
  INFO(yaml);
  const FabricPlan plan = plan_of(yaml);
  const auto searched = shortest_path_routes(plan.network());
  CHECK(searched->most_hops() == plan.network_routes().most_hops());
  int differing = 0;
  for (NodeId node = 0; node < plan.network().nodes().size(); ++node) {
    for (const HostId dst : plan.network().hosts()) {
      const auto computed = plan.network_routes().next_hops(node, dst);
      if (node != dst && !std::ranges::equal(computed, searched->next_hops(node, dst))) ++differing;
    }
  }
  CHECK(differing == 0);
}

TEST_CASE("a dragonfly's minimal routes between two hosts are equally long, and use every link") {
  const std::string yaml = GENERATE(
      "{kind: dragonfly, routers_per_group: 4, hosts_per_router: 1}",
      "{kind: dragonfly, routers_per_group: 5, groups: 4, global_links: 2, parallel_links: 2}",
      "{kind: dragonfly, routers_per_group: 6, groups: 4, global_links: 1, hosts_per_router: 1}",
      "{kind: dragonfly, routers_per_group: 2, groups: 2, global_links: 3}",
      "{kind: dragonfly, routers_per_group: 1, global_links: 3}",
      "{kind: dragonfly, routers_per_group: 3, groups: 1}",
      "{kind: dragonfly_plus, leaves_per_group: 2, spines_per_group: 3, groups: 5}",
      "{kind: dragonfly_plus, leaves_per_group: 3, groups: 1}");
  INFO(yaml);
  const FabricPlan plan = plan_of(yaml);
  std::set<LinkId> used;
  int longest = 0;
  int uneven = 0;
  for (const HostId src : plan.network().hosts()) {
    for (const HostId dst : plan.network().hosts()) {
      const std::set<int> lengths = follow(plan, src, dst, used);
      if (lengths.size() != 1) ++uneven;
      if (!lengths.empty()) longest = std::max(longest, *lengths.rbegin());
    }
  }
  CHECK(uneven == 0);
  CHECK(longest <= 5);
  CHECK(longest == plan.network_routes().most_hops());
  CHECK(used.size() == plan.network().links().size());
}

TEST_CASE("a direct network that cannot be built is refused with its cause") {
  CHECK_THROWS_WITH(plan_of("{kind: torus, dims: []}"), Mentions("at least one dimension"));
  CHECK_THROWS_WITH(plan_of("{kind: torus, dims: [600]}"), Mentions("a route of 302 hops"));
  CHECK_THROWS_WITH(plan_of("{kind: hyperx, dims: [9000, 9000, 9000]}"),
                    Mentions("the limits are"));
  CHECK_THROWS_WITH(plan_of("{kind: dragonfly, routers_per_group: 32000}"),
                    Mentions("the limits are"));
  CHECK_THROWS_WITH(plan_of("{kind: dragonfly, routers_per_group: 4, groups: 10}"),
                    Mentions("it must be at least 3"));
  CHECK_THROWS_WITH(plan_of("{kind: fat_tree_pods, k: 4, pods: 4}"), Mentions("at most 3"));
}

}  // namespace netweave::test
