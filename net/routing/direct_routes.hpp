#pragma once

#include <string_view>

#include "net/routing/policy.hpp"

namespace netweave {

// A packet's way through a switch. A direct network orders its links so that packets which only
// go onward cannot wait for each other in a cycle; one that goes back takes the next virtual
// channel (Dally and Seitz, 1987).
enum class Turn : std::uint8_t { onward, to_next_dimension, back, to_host };

// The minimal routes of a direct network. Its hosts come first, an equal run of them on each of the
// first routers, where they have the first ports.
class DirectRoutes : public Routes {
 public:
  [[nodiscard]] std::vector<LinkId> longest_route() const final { return longest_; }
  [[nodiscard]] int most_hops() const final { return static_cast<int>(longest_.size()); }
  [[nodiscard]] bool is_uniform() const final { return true; }

  [[nodiscard]] virtual Turn turn(NodeId node, PortId from, PortId to) const = 0;
  // For packets that may take any minimal route.
  [[nodiscard]] virtual int minimal_channels() const = 0;
  // The routing kind that `auto` stands for.
  [[nodiscard]] virtual std::string_view usual_routing() const = 0;

  [[nodiscard]] bool is_router(NodeId node) const { return node - hosts_ < routers_; }

 protected:
  // `topology` must stay where it is.
  DirectRoutes(const Topology& topology, std::uint32_t hosts_per_router);

  // The ports 0, 1, 2 and so on: `count` of them from `first`.
  [[nodiscard]] std::span<const PortId> port_run(std::size_t first, std::size_t count = 1) const {
    return {all_ports_.data() + first, count};
  }
  // Makes the route between these hosts the longest one, if it has more hops.
  void consider_longest(HostId src, HostId dst);

  const Topology& topology_;
  std::uint32_t hosts_;
  std::uint32_t routers_;
  std::uint32_t hosts_per_router_;

 private:
  std::vector<PortId> all_ports_;
  std::vector<LinkId> longest_;
};

// The scheme of another routing kind, with the keys that `settings` has.
RoutingScheme routing_as(std::string_view kind, const Settings& settings, const Topology& topology,
                         const Routes& routes);

}  // namespace netweave
