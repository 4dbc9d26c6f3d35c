#include "net/routing/grid_routes.hpp"

#include <algorithm>

namespace netweave {
namespace {

using Dimension = GridShape::Dimension;

// A way to go in one dimension: 0 for none, n for the nth neighbour, or on a ring this.
constexpr std::uint32_t kEitherWay = 3;

std::uint32_t ways(const Dimension& dimension) {
  return dimension.is_ring ? kEitherWay + 1 : dimension.size;
}

std::uint32_t way(const Dimension& dimension, std::uint32_t from, std::uint32_t to) {
  if (from == to) return 0;
  if (!dimension.is_ring) return to < from ? to + 1 : to;
  const std::uint32_t upwards = to > from ? to - from : to + dimension.size - from;
  if (2 * upwards == dimension.size) return kEitherWay;
  return (2 * upwards < dimension.size) == (from == 0) ? 1 : 2;
}

}  // namespace

GridRoutes::GridRoutes(const Topology& topology, GridShape shape)
    : DirectRoutes(topology, shape.hosts_per_router),
      shape_(std::move(shape)),
      dimension_of_(hosts_per_router_) {
  const std::size_t bundle = shape_.parallel_links;
  std::size_t entries = 1;
  std::uint32_t farthest = 0;
  std::uint8_t number = 0;
  for (const Dimension& dimension : shape_.dimensions) {
    dimension_of_.insert(dimension_of_.end(), dimension.neighbours() * bundle, ++number);
    entries *= ways(dimension);
    farthest += dimension.size / 2 * dimension.stride;
  }

  ports_ = PortSets(entries);
  for (std::size_t entry = 0; entry < entries; ++entry) {
    std::size_t rest = entry;
    std::size_t first_port = hosts_per_router_;
    for (const Dimension& dimension : shape_.dimensions) {
      const std::size_t chosen = rest % ways(dimension);
      if (dimension.is_ring && chosen == kEitherWay) {
        ports_.append(entry, port_run(first_port, 2 * bundle));
      } else if (chosen != 0) {
        ports_.append(entry, port_run(first_port + ((chosen - 1) * bundle), bundle));
      }
      rest /= ways(dimension);
      first_port += dimension.neighbours() * bundle;
    }
  }
  consider_longest(0, ((farthest + 1) * hosts_per_router_) - 1);
}

std::span<const PortId> GridRoutes::next_hops(NodeId node, HostId dst) const {
  if (node < hosts_) return port_run(0);
  std::uint32_t here = node - hosts_;
  std::uint32_t there = dst / hosts_per_router_;
  if (here == there) return port_run(dst % hosts_per_router_);
  std::uint32_t entry = 0;
  std::uint32_t weight = 1;
  for (const Dimension& dimension : shape_.dimensions) {
    entry += weight * way(dimension, here % dimension.size, there % dimension.size);
    weight *= ways(dimension);
    here /= dimension.size;
    there /= dimension.size;
  }
  return ports_[entry];
}

// Each ring's dateline runs through its router 0.
Turn GridRoutes::turn(NodeId node, PortId from, PortId to) const {
  const unsigned in = dimension_of(from);
  const unsigned out = dimension_of(to);
  if (out == 0) return Turn::to_host;
  if (out != in) return out > in ? Turn::to_next_dimension : Turn::back;
  const Dimension& dimension = shape_.dimensions[out - 1];
  const auto links = topology_.links_from(node);
  const bool goes_on = dimension.is_ring && links[from].dst != links[to].dst;
  return goes_on && dimension.coordinate(node - hosts_) != 0 ? Turn::onward : Turn::back;
}

// With dimensions in any order, every hop but the first may go back.
int GridRoutes::minimal_channels() const {
  const int between_routers = std::max(1, most_hops() - 2);
  return shape_.dimensions.size() == 1 ? std::min(2, between_routers) : between_routers;
}

bool GridRoutes::has_ring() const {
  return std::ranges::any_of(shape_.dimensions, &Dimension::is_ring);
}

}  // namespace netweave
