#include "core/processor.hpp"
#include "net/routing/hashed_ports.hpp"
#include "net/routing/regular_routes.hpp"

namespace netweave {
namespace {

class UpDownRoutes final : public RegularRoutes {
 public:
  explicit UpDownRoutes(const Topology& topology)
      : RegularRoutes(topology), reach_(topology.nodes().size()) {
    for (NodeId node = 0; node < reach_.size(); ++node) reach_[node] = survey(node);
    consider_longest(0, topology.hosts().back());
  }

  [[nodiscard]] std::span<const PortId> next_hops(NodeId node, HostId dst) const override {
    const Reach& reach = reach_[node];
    const std::uint32_t offset = dst - reach.first_host;  // wraps for hosts to the left
    const bool is_up = offset >= reach.hosts;
    const std::uint32_t first_down = offset / reach.hosts_per_child * reach.ports_per_child;
    return port_run(either<std::uint32_t>(is_up, reach.down_ports, first_down),
                    either(is_up, reach.up_ports, reach.ports_per_child));
  }
  bool pick_ports(NodeId node, const FlowHash& hash, std::span<const Packet* const> packets,
                  std::span<PortId> ports) const override {
    return hashed_ports(*this, node, hash, packets, ports);
  }

 private:
  // The run of hosts below a node.
  struct Reach {
    HostId first_host = 0;
    std::uint32_t hosts = 1;
    std::uint32_t hosts_per_child = 1;
    PortId ports_per_child = 0;
    PortId down_ports = 0;
    PortId up_ports = 0;
  };

  [[nodiscard]] Reach survey(NodeId node) const {
    const auto links = topology_.links_from(node);
    Reach reach{.first_host = node};
    for (const Link& link : links) {
      ++(link.dst < node ? reach.down_ports : reach.up_ports);
      if (link.dst < node && link.dst == links.front().dst) ++reach.ports_per_child;
    }
    if (reach.down_ports > 0) {
      const Reach& child = reach_[links.front().dst];
      reach.first_host = child.first_host;
      reach.hosts_per_child = child.hosts;
      reach.hosts = child.hosts * (reach.down_ports / reach.ports_per_child);
    }
    return reach;
  }

  std::vector<Reach> reach_;
};

}  // namespace

std::unique_ptr<Routes> up_down_routes(const Topology& topology) {
  return std::make_unique<UpDownRoutes>(topology);
}

}  // namespace netweave
