#pragma once

#include <array>

#include "net/routing/routes.hpp"

namespace netweave {

// 0, 1, 2 and so on, for as many ports as a node can have.
extern const std::array<PortId, kMostPorts> kPortNumbers;

inline std::span<const PortId> port_run(std::size_t first, std::size_t count = 1) {
  return {kPortNumbers.data() + first, count};
}

// The links that lead from one host to another by the first of each node's next hops.
std::vector<LinkId> first_route(const Topology& topology, const Routes& routes, HostId src,
                                HostId dst);

// The routes of a generated fabric, which are computed from its shape.
class RegularRoutes : public Routes {
 public:
  [[nodiscard]] std::vector<LinkId> longest_route() const final { return longest_; }
  [[nodiscard]] int most_hops() const final { return static_cast<int>(longest_.size()); }
  [[nodiscard]] bool is_uniform() const override { return true; }

 protected:
  // `topology` must stay where it is.
  explicit RegularRoutes(const Topology& topology) : topology_(topology) {}

  // Makes the route between these hosts the longest one, if it has more hops.
  void consider_longest(HostId src, HostId dst);
  void consider_longest(std::vector<LinkId> route);

  const Topology& topology_;

 private:
  std::vector<LinkId> longest_;
};

}  // namespace netweave
