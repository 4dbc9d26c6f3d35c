#pragma once

#include <map>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "engines/packet/world.hpp"

namespace netweave {

// The links that a route may take at one hop. Each link alone is the layer with its own id.
using LayerId = std::uint32_t;

// Follows a connection's packets through the routes as they stand, without sending any. Where they
// keep to one path it asks the switches' own policies, and so finds the real hash collisions. Where
// they spread, it divides them among all next hops.
class RouteTracer {
 public:
  struct Share {
    std::uint32_t id;  // of a link, a node or a layer
    double share;
  };
  struct Route {
    // The layers in their order, with the share of the packets in each. A route that was sampled
    // has one path after another.
    std::vector<Share> layers;
    bool has_dead_end = false;
  };
  enum class Way : std::uint8_t {
    data,
    data_by_detours,  // as if the queues of the minimal routes were long
    replies,
  };

  // `routes` are those between servers.
  RouteTracer(const World& world, const Routes& routes);

  // The connection is one queue pair between two different hosts, and not a tree's.
  void trace(const Connection& connection, Way way, Route& route);
  [[nodiscard]] bool may_spread(const Connection& connection) const;

  [[nodiscard]] bool is_one_link(LayerId layer) const { return layer < topology_.links().size(); }
  // For the other layers: their links, with shares that add up to one.
  [[nodiscard]] std::span<const Share> links_of(LayerId layer) const {
    return layers_.sets[layer - topology_.links().size()];
  }
  [[nodiscard]] LinkId first_link(LayerId layer) const {
    return is_one_link(layer) ? layer : links_of(layer).front().id;
  }

 private:
  // Numbers the distinct sets of shares.
  struct Interned {
    std::vector<std::vector<Share>> sets;
    std::unordered_map<std::uint64_t, std::uint32_t> by_hash;

    std::uint32_t add(std::vector<Share> set);
  };
  struct Hop {
    LayerId layer = kNoId;
    std::uint32_t frontier = kNoId;  // the nodes that it leads to
    bool has_dead_end = false;
  };
  struct Chooser {
    std::vector<Port> ports;
    std::unique_ptr<RoutingPolicy> policy;
  };
  struct Walk {
    const Routes& routes;
    Packet packet;
    double share;
    bool avoids_minimal;
  };

  // By a circuit; kNoId if they take none.
  [[nodiscard]] std::uint32_t first_block_reached(std::span<const Share> layers) const;
  Chooser& chooser_at(NodeId node);
  [[nodiscard]] bool is_spread_by_architecture(NodeId node) const;
  [[nodiscard]] bool spreads_at(NodeId node) const;
  PortId choose(NodeId node, std::span<const PortId> ports, Walk& walk);
  void walk_from(NodeId node, bool spreads, Walk walk, Route& route);
  void spread_from(NodeId node, const Walk& walk, Route& route);
  Hop next_hop(std::uint32_t frontier, HostId dst, const Routes& routes);
  [[nodiscard]] bool is_beside(std::uint32_t frontier, HostId dst) const;

  const World& world_;
  const Routes& routes_;
  const Topology& topology_;
  bool samples_;  // the switches do not simply spread packets over their next hops
  SwitchArchitecture::Spreading spreading_;  // set where the switches work as one
  std::vector<double> weights_;
  Time clock_ = 0;
  std::unordered_map<NodeId, Chooser> choosers_;
  std::vector<std::uint32_t> attachment_;  // by node: equal for hosts that routes treat alike
  Interned layers_;
  Interned frontiers_;
  std::unordered_map<std::uint64_t, Hop> hops_;  // by frontier and attachment
};

}  // namespace netweave
