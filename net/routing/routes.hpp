#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "net/topology.hpp"

namespace netweave {

class FlowHash;
struct Packet;

// Which ports lead towards a host. A routing policy then picks among them.
class Routes {
 public:
  virtual ~Routes() = default;

  // Empty when `dst` cannot be reached from `node`.
  [[nodiscard]] virtual std::span<const PortId> next_hops(NodeId node, HostId dst) const = 0;
  // Writes the next hop that `hash` picks for each packet. It may stop and return false at a packet
  // that has none. An override is only quicker; see hashed_ports.hpp.
  virtual bool pick_ports(NodeId node, const FlowHash& hash, std::span<const Packet* const> packets,
                          std::span<PortId> ports) const;
  // The route between two hosts with the longest round trip.
  [[nodiscard]] virtual std::vector<LinkId> longest_route() const = 0;
  [[nodiscard]] virtual int most_hops() const = 0;
  // Whether all routes between any two hosts have the same rates and delays, hop by hop.
  [[nodiscard]] virtual bool is_uniform() const = 0;

  // The times after 0 at which the routes are meant to change, as when links are rewired.
  [[nodiscard]] virtual std::vector<Time> planned_changes() const { return {}; }
  // What the nodes follow at `now` once all know the links that are down, or null for these routes
  // themselves. By default it is surviving_routes().
  [[nodiscard]] virtual std::shared_ptr<const Routes> rerouted(const Topology& network, Time now,
                                                               std::vector<bool> is_down) const;
};

// For a folded Clos whose hosts come first and are numbered left to right, whose switches are
// numbered tier by tier upwards, and whose down ports come first, in the order of the hosts below
// them. It needs no tables. `topology` must stay where it is.
std::unique_ptr<Routes> up_down_routes(const Topology& topology);
// For any graph: all paths of fewest hops. Hosts on the same switches share their table entries.
std::unique_ptr<Routes> shortest_path_routes(const Topology& topology);

// The same without the links that `is_down` marks, in both directions, by id.
std::unique_ptr<Routes> surviving_routes(const Topology& topology, std::vector<bool> is_down);
// Throws the ValueError that the two above would for a fabric that is too large.
void check_route_table_size(const Topology& topology);
// Throws a ValueError beyond the limit.
void check_route_length(int hops);

using RoutesMaker = std::function<std::unique_ptr<Routes>(const Topology&)>;

}  // namespace netweave
