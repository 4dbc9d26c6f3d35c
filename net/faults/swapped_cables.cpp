#include "net/faults/swapped_cables.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "net/faults/fault.hpp"
#include "net/topologies/server.hpp"

namespace netweave {
namespace {

// The end, of the first cable between the two nodes under `key`, that is in the second.
NodeId& far_end(Blueprint& plan, const Topology& intended, const Settings& fault,
                std::string_view key) {
  const std::vector<std::string> names = fault.texts(key);
  if (names.size() != 2) fault.fail(key, "expected two node names, as [host3, leaf0]");
  const NodeId near = find_node(fault, key, intended, names[0]);
  const NodeId far = find_node(fault, key, intended, names[1]);
  if (are_joined_by_scale_up(plan.nodes[near], plan.nodes[far])) {
    fault.fail(key, "a scale-up link has no cable to swap");
  }
  for (Cable& cable : plan.cables) {
    if (cable.one == near && cable.other == far) return cable.other;
    if (cable.other == near && cable.one == far) return cable.one;
  }
  fault.fail(key, fmt::format("no link joins {} and {}", names[0], names[1]));
}

void make(const Settings& settings, FaultSite& /*site*/) {
  if (settings.time("at") != 0 || settings.has("until") || settings.time("within") != 0) {
    settings.fail("", "cables are swapped for the whole run; leave out at, until and within");
  }
}

const Registration<FaultMaker> registration{
    {.category = "fault",
     .kind = "swapped_cables",
     .help = "Two cables are plugged into each other's far ends. Routes are the shortest paths of "
             "what was built.",
     .parameters = {{"link", Type::text, "", "A cable's near and far node", "", true},
                    {"with", Type::text, "", "The other's", "", true}}},
    make};

}  // namespace

void swap_cables(Blueprint& plan, const std::vector<Settings>& faults) {
  for (const Settings& fault : faults) {
    if (fault.kind() != "swapped_cables") continue;
    if (plan.circuits) fault.fail("kind", "needs a topology without circuits");
    const Topology intended(plan.nodes, {});
    NodeId& one = far_end(plan, intended, fault, "link");
    NodeId& other = far_end(plan, intended, fault, "with");
    if (one == other) fault.fail("with", "ends at the same node, so swapping them changes nothing");
    std::swap(one, other);
    if (std::ranges::any_of(plan.cables,
                            [](const Cable& cable) { return cable.one == cable.other; })) {
      fault.fail("with", "the swap would join a node to itself");
    }
    plan.routes = shortest_path_routes;
  }
}

}  // namespace netweave
