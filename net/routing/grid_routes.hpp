#pragma once

#include "net/routing/direct_routes.hpp"
#include "net/routing/port_sets.hpp"

namespace netweave {

// Routers at the points of a grid, numbered with the first dimension changing fastest.
struct GridShape {
  // The routers that differ only in this coordinate form a ring, or else are all joined.
  struct Dimension {
    std::uint32_t size = 0;
    std::uint32_t stride = 0;
    bool is_ring = false;

    [[nodiscard]] std::uint32_t coordinate(std::uint32_t router) const {
      return router / stride % size;
    }
    [[nodiscard]] std::uint32_t neighbours() const { return is_ring ? 2 : size - 1; }
  };

  std::vector<Dimension> dimensions;  // each of at least two routers
  std::uint32_t hosts_per_router = 0;
  std::uint32_t parallel_links = 0;
};

// All the shortest paths of a torus or HyperX. A router's ports go dimension by dimension, and
// within one by the neighbour's coordinate, except that on a ring the last router's first neighbour
// is the one before it.
class GridRoutes final : public DirectRoutes {
 public:
  GridRoutes(const Topology& topology, GridShape shape);

  [[nodiscard]] std::span<const PortId> next_hops(NodeId node, HostId dst) const override;
  [[nodiscard]] Turn turn(NodeId node, PortId from, PortId to) const override;
  [[nodiscard]] int minimal_channels() const override;
  [[nodiscard]] std::string_view usual_routing() const override { return "dimension_order"; }

  // Counted from 1; 0 for a host's port.
  [[nodiscard]] unsigned dimension_of(PortId port) const { return dimension_of_[port]; }
  [[nodiscard]] bool has_ring() const;

 private:
  GridShape shape_;
  std::vector<std::uint8_t> dimension_of_;
  PortSets ports_;  // by the way to go in each dimension
};

}  // namespace netweave
