#include "engines/packet/locality.hpp"

#include <algorithm>

#include "net/topologies/server.hpp"

namespace netweave {
namespace {

// The nearest node towards the network; `node` itself where there is none.
NodeId next_outward(const FabricPlan& fabric, NodeId node) {
  const Topology& topology = fabric.topology();
  for (const Link& link : topology.links_from(node)) {
    if (!fabric.is_scale_up(link.dst) && !topology.is_host(link.dst)) return link.dst;
  }
  return node;
}

}  // namespace

HostPlace place_of(const FabricPlan& fabric, HostId host) {
  const auto nodes = fabric.topology().nodes();
  const std::uint32_t server = nodes[host].server;
  const NodeId next = next_outward(fabric, host);
  const bool has_nic_node = nodes[next].tier == kNicTier;
  std::uint32_t slot = 0;
  while (server != kNoId && slot < host && nodes[host - slot - 1].server == server) ++slot;
  return {.server = server == kNoId ? static_cast<std::uint32_t>(nodes.size()) + host : server,
          .nic = has_nic_node ? next : host,
          .leaf = has_nic_node ? next_outward(fabric, next) : next,
          .slot = slot};
}

PathFacts path_facts(const FabricPlan& fabric, const TransportProfile& profile, HostId src,
                     HostId dst) {
  const std::vector<Hop> hops = fabric.best_hops(src, dst);
  const auto payload = static_cast<double>(profile.facts.mtu);
  double rate = kFastestRate;
  Time delay = 0;
  const int ports = fabric.nic_ports(src, dst).count;
  for (const Hop& hop : hops) {
    // A connection that does not spray still has siblings, which share the host's ports.
    const double links = &hop == hops.data() ? hop.links : ports;
    const double efficiency =
        payload / (payload + static_cast<double>(profile.header + hop.overhead));
    rate = std::min(rate, static_cast<double>(hop.rate) * links * efficiency);
    delay += hop.transit;
  }
  return {std::llround(rate), delay};
}

}  // namespace netweave
