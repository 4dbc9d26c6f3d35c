#include "net/routing/direct_routes.hpp"

#include <numeric>

namespace netweave {

DirectRoutes::DirectRoutes(const Topology& topology, std::uint32_t hosts_per_router)
    : topology_(topology),
      hosts_(static_cast<std::uint32_t>(topology.hosts().size())),
      routers_(static_cast<std::uint32_t>(topology.nodes().size()) - hosts_),
      hosts_per_router_(hosts_per_router),
      all_ports_(kMostPorts) {
  std::iota(all_ports_.begin(), all_ports_.end(), PortId{0});
}

void DirectRoutes::consider_longest(HostId src, HostId dst) {
  std::vector<LinkId> route;
  for (NodeId node = src; node != dst; node = topology_.links()[route.back()].dst) {
    route.push_back(topology_.link_id(node, next_hops(node, dst).front()));
  }
  if (route.size() > longest_.size()) longest_ = std::move(route);
}

RoutingScheme routing_as(std::string_view kind, const Settings& settings, const Topology& topology,
                         const Routes& routes) {
  Config config = settings.config();
  config.set("kind", Config::scalar(std::string(kind), config.where));
  return Settings(config, "routing").make<RoutingMaker>(topology, routes);
}

}  // namespace netweave
