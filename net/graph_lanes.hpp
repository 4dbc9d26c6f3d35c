#pragma once

#include <memory>

#include "net/fabric_plan.hpp"
#include "net/routing/graph_channels.hpp"
#include "net/routing/live_routes.hpp"

namespace netweave {

// Shares a link's spare lanes among the lossless classes of a graph, and enters the channels in
// `traffic`. Warns of a cycle that is left. Returns null where the fabric is no such graph.
std::unique_ptr<GraphChannels> plan_graph_lanes(const FabricPlan& plan, const LiveRoutes& routes,
                                                TrafficFacts& traffic);

}  // namespace netweave
