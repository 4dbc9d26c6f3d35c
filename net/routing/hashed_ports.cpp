#include "net/routing/hashed_ports.hpp"

#include "net/routing/routes.hpp"

namespace netweave {

bool Routes::pick_ports(NodeId node, const FlowHash& hash, std::span<const Packet* const> packets,
                        std::span<PortId> ports) const {
  return hashed_ports(*this, node, hash, packets, ports);
}

}  // namespace netweave
