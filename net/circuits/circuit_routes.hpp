#pragma once

#include "net/circuits/circuit_table.hpp"
#include "net/routing/direct_routes.hpp"

namespace netweave {

// The shortest paths of a fabric with circuits. Its own next hops are over all circuits that are
// ever set. If those change without a period, the nodes follow the routes of each setting instead.
class CircuitRoutes : public DirectRoutes {
 public:
  [[nodiscard]] std::span<const PortId> next_hops(NodeId node, HostId dst) const final {
    return over_all_->next_hops(node, dst);
  }
  [[nodiscard]] bool is_uniform() const final { return false; }
  [[nodiscard]] std::vector<Time> planned_changes() const final { return table_.changes; }
  [[nodiscard]] std::shared_ptr<const Routes> rerouted(const Topology& network, Time now,
                                                       std::vector<bool> is_down) const final;

 protected:
  explicit CircuitRoutes(const Topology& topology);

  const CircuitTable& table_;
  int most_settled_hops_ = 0;  // while no circuit is dark

 private:
  [[nodiscard]] std::shared_ptr<const Routes> routes_at(Time now, std::vector<bool> is_down) const;

  std::unique_ptr<Routes> over_all_;
  std::vector<std::shared_ptr<const Routes>> healthy_;  // from time 0, and from each change
};

// Between pods or racks, a packet goes up, over circuits, and down.
std::unique_ptr<Routes> block_routes(const Topology& topology, std::string_view usual_routing);

// The routes of a torus whose cubes are joined by circuits.
class SliceRoutes final : public CircuitRoutes {
 public:
  // The routers follow the hosts, cube by cube.
  SliceRoutes(const Topology& topology, std::span<const std::int64_t> cube);

  [[nodiscard]] Turn turn(NodeId node, PortId from, PortId to) const override;
  [[nodiscard]] int minimal_channels() const override { return std::max(2, most_hops() - 2); }
  [[nodiscard]] std::string_view usual_routing() const override { return "dimension_order"; }

  // Counted from 1; 0 for a host's port.
  [[nodiscard]] unsigned dimension_of(NodeId node, PortId port) const {
    return ports_[topology_.link_id(node, port)].dimension;
  }

 private:
  struct RingPort {
    std::uint8_t dimension = 0;
    bool leads_up = false;
    bool is_dateline = false;
  };

  std::vector<RingPort> ports_;  // by link
};

}  // namespace netweave
