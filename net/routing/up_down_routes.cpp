#include <algorithm>
#include <numeric>

#include "net/routing/routes.hpp"

namespace netweave {
namespace {

class UpDownRoutes final : public Routes {
 public:
  explicit UpDownRoutes(const Topology& topology) : reach_(topology.nodes().size()) {
    std::size_t most_ports = 0;
    for (NodeId node = 0; node < reach_.size(); ++node) {
      reach_[node] = survey(topology, node);
      most_ports = std::max(most_ports, topology.links_from(node).size());
    }
    ports_.resize(most_ports);
    std::iota(ports_.begin(), ports_.end(), PortId{0});

    const HostId last = topology.hosts().back();
    for (NodeId node = 0; node != last; node = topology.links()[longest_.back()].dst) {
      longest_.push_back(topology.link_id(node, next_hops(node, last).front()));
    }
  }

  [[nodiscard]] std::span<const PortId> next_hops(NodeId node, HostId dst) const override {
    const Reach& reach = reach_[node];
    const std::uint32_t offset = dst - reach.first_host;  // wraps for hosts to the left
    if (offset >= reach.hosts) return {ports_.data() + reach.down_ports, reach.up_ports};
    const std::size_t child = offset / reach.hosts_per_child;
    return {&ports_[child * reach.ports_per_child], reach.ports_per_child};
  }
  [[nodiscard]] std::vector<LinkId> longest_route() const override { return longest_; }
  [[nodiscard]] int most_hops() const override { return static_cast<int>(longest_.size()); }
  [[nodiscard]] bool is_uniform() const override { return true; }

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

  [[nodiscard]] Reach survey(const Topology& topology, NodeId node) const {
    const auto links = topology.links_from(node);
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
  std::vector<PortId> ports_;  // 0, 1, 2 and so on
  std::vector<LinkId> longest_;
};

}  // namespace

std::unique_ptr<Routes> up_down_routes(const Topology& topology) {
  return std::make_unique<UpDownRoutes>(topology);
}

}  // namespace netweave
