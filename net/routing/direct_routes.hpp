#pragma once

#include <string_view>

#include "net/routing/policy.hpp"
#include "net/routing/regular_routes.hpp"

namespace netweave {

// A packet's way through a switch. A direct network orders its links so that packets which only
// go onward cannot wait for each other in a cycle; one that goes back takes the next virtual
// channel (Dally and Seitz, 1987).
enum class Turn : std::uint8_t { onward, to_next_dimension, back, to_host };

// The minimal routes of a direct network. Its hosts come first, an equal run of them on each of the
// first routers, where they have the first ports.
class DirectRoutes : public RegularRoutes {
 public:
  [[nodiscard]] virtual Turn turn(NodeId node, PortId from, PortId to) const = 0;
  // For packets that may take any minimal route.
  [[nodiscard]] virtual int minimal_channels() const = 0;
  // The routing kind that `auto` stands for.
  [[nodiscard]] virtual std::string_view usual_routing() const = 0;

  [[nodiscard]] bool is_router(NodeId node) const { return node - hosts_ < routers_; }

 protected:
  DirectRoutes(const Topology& topology, std::uint32_t hosts_per_router)
      : RegularRoutes(topology),
        hosts_(static_cast<std::uint32_t>(topology.hosts().size())),
        routers_(static_cast<std::uint32_t>(topology.nodes().size()) - hosts_),
        hosts_per_router_(hosts_per_router) {}

  std::uint32_t hosts_;
  std::uint32_t routers_;
  std::uint32_t hosts_per_router_;
};

// The scheme of another routing kind, with the keys that `settings` has.
RoutingScheme routing_as(std::string_view kind, const Settings& settings, const Topology& topology,
                         const Routes& routes);

}  // namespace netweave
