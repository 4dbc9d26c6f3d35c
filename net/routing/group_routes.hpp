#pragma once

#include "net/routing/direct_routes.hpp"
#include "net/routing/port_sets.hpp"

namespace netweave {

// Groups with equally many global links between each two. Routers are numbered group by group, all
// leaves before all spines.
struct RouterGroup {
  std::uint32_t groups = 0;
  std::uint32_t leaves = 0;  // a group's routers with hosts
  // With none, a group's leaves are all joined to each other and have the global links.
  std::uint32_t spines = 0;
  std::uint32_t hosts_per_leaf = 0;
  std::uint32_t parallel_links = 0;  // within a group
  std::string_view usual_routing = "minimal";

  // A group's routers that have the global links.
  [[nodiscard]] std::uint32_t gateways() const { return spines != 0 ? spines : leaves; }
};

// The routes of the dragonflies that cross one global link. A router's ports are those to hosts,
// then the local ones in the order of their routers, then the global ones.
class GroupRoutes final : public DirectRoutes {
 public:
  // Some global links of one router.
  struct Exits {
    std::size_t first = 0;
    std::size_t count = 0;
  };

  GroupRoutes(const Topology& topology, const RouterGroup& shape);

  // Refuses the routing in `settings` on any other network.
  static const GroupRoutes& of(const Settings& settings, const Routes& routes);

  [[nodiscard]] std::span<const PortId> next_hops(NodeId node, HostId dst) const override;
  [[nodiscard]] Turn turn(NodeId node, PortId from, PortId to) const override;
  [[nodiscard]] int minimal_channels() const override;
  [[nodiscard]] std::string_view usual_routing() const override { return shape_.usual_routing; }

  [[nodiscard]] const RouterGroup& shape() const { return shape_; }
  [[nodiscard]] std::uint32_t hosts_per_group() const { return shape_.leaves * hosts_per_router_; }
  // Of a host or a router.
  [[nodiscard]] std::uint32_t group_of(NodeId node) const;
  [[nodiscard]] NodeId router_of(HostId host) const { return hosts_ + (host / hosts_per_router_); }
  [[nodiscard]] bool is_gateway(NodeId node) const { return node >= first_gateway_; }
  [[nodiscard]] bool is_global(NodeId node, PortId port) const {
    return is_gateway(node) && port >= first_global_port_;
  }
  [[nodiscard]] bool every_gateway_reaches_every_group() const { return is_fully_joined_; }

  // In the order of the groups that they lead to.
  [[nodiscard]] Exits exits(NodeId node) const;
  [[nodiscard]] Exits exits_to_group(NodeId node, std::uint32_t group) const;
  [[nodiscard]] PortId exit_port(std::size_t exit) const { return exit_ports_[exit]; }
  [[nodiscard]] NodeId exit_peer(std::size_t exit) const { return exit_peers_[exit]; }
  // A host whose routes take this exit for as long as it works.
  [[nodiscard]] HostId host_beyond(std::size_t exit) const;
  // An exit from which a second global link leads to `dst`, where the minimal route has three hops.
  [[nodiscard]] std::optional<std::size_t> shortcut(NodeId node, HostId dst) const;

 private:
  void list_exits();
  void list_ways_out(std::uint32_t group);
  void find_longest();

  // Those to the routers from `first` up to `end`.
  [[nodiscard]] Exits exits_to(NodeId node, NodeId first, NodeId end) const;
  [[nodiscard]] std::span<const PortId> ports(Exits exits) const {
    return {exit_ports_.data() + exits.first, exits.count};
  }
  // To a router of the same group; both are counted within it.
  [[nodiscard]] std::span<const PortId> local_ports(std::uint32_t leaf,
                                                    std::uint32_t gateway) const;
  [[nodiscard]] std::size_t way_out(std::uint32_t groups_ahead, std::uint32_t from,
                                    std::uint32_t to) const;

  RouterGroup shape_;
  NodeId first_gateway_;
  std::size_t first_global_port_;
  bool is_fully_joined_ = true;
  std::vector<std::size_t> first_exit_;  // by gateway
  std::vector<NodeId> exit_peers_;
  std::vector<PortId> exit_ports_;
  // A leaf's ports to the gateways for a destination. All groups are wired alike.
  PortSets ways_out_;
};

}  // namespace netweave
