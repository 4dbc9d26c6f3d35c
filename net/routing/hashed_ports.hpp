#pragma once

#include "net/routing/flow_hash.hpp"

namespace netweave {

// Routes::pick_ports. For a final class, next_hops() is inlined, and one packet's look-up and hash
// overlap with the next one's.
template <class SomeRoutes>
bool hashed_ports(const SomeRoutes& routes, NodeId node, const FlowHash& hash,
                  std::span<const Packet* const> packets, std::span<PortId> ports) {
  for (std::size_t index = 0; index < packets.size(); ++index) {
    const std::span<const PortId> candidates = routes.next_hops(node, packets[index]->dst);
    if (candidates.empty()) return false;
    ports[index] = hash.pick(*packets[index], candidates);
  }
  return true;
}

}  // namespace netweave
