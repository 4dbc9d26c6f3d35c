#include "net/routing/regular_routes.hpp"

#include <numeric>

namespace netweave {

constinit const std::array<PortId, kMostPorts> kPortNumbers = [] {
  std::array<PortId, kMostPorts> ports{};
  std::iota(ports.begin(), ports.end(), PortId{0});
  return ports;
}();

std::vector<LinkId> first_route(const Topology& topology, const Routes& routes, HostId src,
                                HostId dst) {
  std::vector<LinkId> route;
  for (NodeId node = src; node != dst; node = topology.links()[route.back()].dst) {
    route.push_back(topology.link_id(node, routes.next_hops(node, dst).front()));
  }
  return route;
}

void RegularRoutes::consider_longest(HostId src, HostId dst) {
  consider_longest(first_route(topology_, *this, src, dst));
}

void RegularRoutes::consider_longest(std::vector<LinkId> route) {
  if (route.size() > longest_.size()) longest_ = std::move(route);
}

}  // namespace netweave
