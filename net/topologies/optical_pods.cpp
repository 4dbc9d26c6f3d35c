#include <algorithm>
#include <numeric>

#include "core/format.hpp"
#include "net/circuits/circuit_routes.hpp"
#include "net/circuits/optical_core.hpp"
#include "net/topologies/rail_fabric.hpp"

namespace netweave {
namespace {

// Each spine has the ports that would have led to cores, and is joined to its like in other pods.
Blueprint make_optical_pods(const Settings& settings) {
  RailShape shape = shape_rails(settings, {});
  if (shape.pods < 2 || shape.pods > kMostBlocks) {
    settings.fail(
        "servers_per_pod",
        fmt::format("must divide the servers into 2 to {} pods, not {}", kMostBlocks, shape.pods));
  }
  const auto ports = static_cast<std::uint32_t>(shape.cores_per_spine * shape.spine_bundle);
  shape.cores_per_spine = 0;
  settings.note("pods", fmt::format("{}, each with {} spines of {} optical ports", shape.pods,
                                    shape.spines_per_pod, ports));
  Blueprint plan = draw_rail_shape(settings, shape);
  plan.routes = [](const Topology& topology) { return block_routes(topology, "ecmp"); };

  const auto first_spine = static_cast<NodeId>(
      std::ranges::find(plan.nodes, "spine", &NodeSpec::tier) - plan.nodes.begin());
  const auto spines = static_cast<NodeId>(shape.spines_per_pod);
  OpticalCore core{.site = {static_cast<std::uint32_t>(shape.pods), ports},
                   .block_of = std::vector<std::uint32_t>(first_spine + shape.spines()),
                   .switches_at = [=](std::uint32_t pod, std::uint32_t /*port*/) {
                     std::vector<NodeId> all(spines);
                     std::iota(all.begin(), all.end(), first_spine + (pod * spines));
                     return all;
                   }};
  for (HostId host = 0; host < shape.hosts(); ++host) {
    core.block_of[host] = static_cast<std::uint32_t>(shape.group_of(host / shape.gpus_per_nic()) /
                                                     shape.groups_per_pod);
  }
  for (NodeId spine = 0; spine < shape.spines(); ++spine)
    core.block_of[first_spine + spine] = spine / spines;
  add_optical_core(plan, settings, std::move(core),
                   read_uplink(settings, "uplink", read_link(settings, "link")));
  return plan;
}

Model optical_pods_model() {
  Model model = rail_model("optical_pods",
                           "Rail-optimised pods whose spines are joined by circuits in place of "
                           "cores, as in Jupiter.",
                           {kRailsKey, circuits_key("traffic")});
  for (const Parameter& own :
       {Parameter{"tiers", Type::integer, "3", "The circuits count as the third", "3..3"},
        Parameter{"servers_per_pod", Type::integer, "", "A multiple of those on a leaf", "1.."}})
    *std::ranges::find(model.parameters, own.name, &Parameter::name) = own;
  return model;
}

const Registration<TopologyMaker> optical_pods_topology{optical_pods_model(), make_optical_pods};

}  // namespace
}  // namespace netweave
