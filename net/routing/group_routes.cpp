#include "net/routing/group_routes.hpp"

#include <algorithm>

#include "core/format.hpp"

namespace netweave {

GroupRoutes::GroupRoutes(const Topology& topology, const RouterGroup& shape)
    : DirectRoutes(topology, shape.hosts_per_leaf),
      shape_(shape),
      first_gateway_(hosts_ + routers_ - (shape.groups * shape.gateways())),
      first_global_port_(shape.spines != 0
                             ? shape.leaves * shape.parallel_links
                             : hosts_per_router_ + ((shape.leaves - 1) * shape.parallel_links)),
      ways_out_(way_out(shape.groups, 0, 0)) {
  list_exits();
  for (std::uint32_t group = 1; group < shape.groups; ++group) list_ways_out(group);
  find_longest();
}

const GroupRoutes& GroupRoutes::of(const Settings& settings, const Routes& routes) {
  const auto* groups = dynamic_cast<const GroupRoutes*>(&routes);
  if (groups == nullptr) {
    settings.fail("kind", fmt::format("'{}' needs groups to detour through, as in the topologies "
                                      "dragonfly, dragonfly_plus and fat_tree_pods; try 'auto'",
                                      settings.kind()));
  }
  return *groups;
}

void GroupRoutes::list_exits() {
  std::vector<std::pair<NodeId, PortId>> own;
  for (NodeId node = first_gateway_; node < hosts_ + routers_; ++node) {
    first_exit_.push_back(exit_ports_.size());
    own.clear();
    for (const Link& link : topology_.links_from(node).subspan(first_global_port_)) {
      own.emplace_back(link.dst, link.src_port);
    }
    std::ranges::sort(own);
    for (const auto& [peer, port] : own) {
      exit_peers_.push_back(peer);
      exit_ports_.push_back(port);
    }
  }
  first_exit_.push_back(exit_ports_.size());
}

// From group 0. A gateway whose link ends at the destination's own router saves a hop.
void GroupRoutes::list_ways_out(std::uint32_t group) {
  std::vector<std::uint32_t> gateways;
  for (std::uint32_t gateway = 0; gateway < shape_.gateways(); ++gateway) {
    if (exits_to_group(first_gateway_ + gateway, group).count > 0) gateways.push_back(gateway);
  }
  is_fully_joined_ &= gateways.size() == shape_.gateways();
  const auto fill = [&](std::uint32_t from, std::uint32_t to, const auto& through) {
    for (const std::uint32_t gateway : through) {
      ways_out_.append(way_out(group, from, to), local_ports(from, gateway));
    }
  };
  if (shape_.spines != 0) {
    fill(0, 0, gateways);
    return;
  }
  std::vector<std::uint32_t> direct;
  std::optional<std::uint32_t> first_indirect;
  for (std::uint32_t to = 0; to < shape_.leaves; ++to) {
    const Exits back = exits_to_group(first_gateway_ + (group * shape_.leaves) + to, 0);
    direct.clear();
    for (const NodeId peer : std::span(exit_peers_).subspan(back.first, back.count)) {
      direct.push_back(peer - first_gateway_);
    }
    direct.erase(std::ranges::unique(direct).begin(), direct.end());
    for (std::uint32_t from = 0; from < shape_.leaves; ++from) {
      if (std::ranges::binary_search(gateways, from)) continue;
      if (direct.empty() && first_indirect) {
        ways_out_.copy(way_out(group, from, *first_indirect), way_out(group, from, to));
      } else {
        fill(from, to, direct.empty() ? gateways : direct);
      }
    }
    if (direct.empty() && !first_indirect) first_indirect = to;
  }
}

void GroupRoutes::find_longest() {
  constexpr int kMostHops = 5;
  consider_longest(0, hosts_ - 1);
  if (shape_.spines != 0) return;
  for (HostId dst = hosts_per_group(); dst < hosts_; dst += hosts_per_router_) {
    for (HostId src = 0; src < hosts_per_group() && most_hops() < kMostHops;
         src += hosts_per_router_) {
      consider_longest(src, dst);
    }
  }
}

std::size_t GroupRoutes::way_out(std::uint32_t groups_ahead, std::uint32_t from,
                                 std::uint32_t to) const {
  if (shape_.spines != 0) return groups_ahead;
  return (((std::size_t{groups_ahead} * shape_.leaves) + from) * shape_.leaves) + to;
}

std::span<const PortId> GroupRoutes::local_ports(std::uint32_t leaf, std::uint32_t gateway) const {
  const std::size_t neighbour = shape_.spines == 0 && gateway > leaf ? gateway - 1 : gateway;
  return port_run(hosts_per_router_ + (neighbour * shape_.parallel_links), shape_.parallel_links);
}

std::uint32_t GroupRoutes::group_of(NodeId node) const {
  if (node < hosts_) return node / hosts_per_group();
  return is_gateway(node) ? (node - first_gateway_) / shape_.gateways()
                          : (node - hosts_) / shape_.leaves;
}

GroupRoutes::Exits GroupRoutes::exits(NodeId node) const {
  if (!is_gateway(node)) return {};
  const std::size_t first = first_exit_[node - first_gateway_];
  return {first, first_exit_[node - first_gateway_ + 1] - first};
}

GroupRoutes::Exits GroupRoutes::exits_to(NodeId node, NodeId first, NodeId end) const {
  const Exits all = exits(node);
  const auto peers = std::span(exit_peers_).subspan(all.first, all.count);
  const auto from = std::ranges::lower_bound(peers, first);
  const auto until = std::lower_bound(from, peers.end(), end);
  return {all.first + (from - peers.begin()), static_cast<std::size_t>(until - from)};
}

GroupRoutes::Exits GroupRoutes::exits_to_group(NodeId node, std::uint32_t group) const {
  const NodeId first = first_gateway_ + (group * shape_.gateways());
  return exits_to(node, first, first + shape_.gateways());
}

std::span<const PortId> GroupRoutes::next_hops(NodeId node, HostId dst) const {
  if (node < hosts_) return port_run(0);
  const NodeId last = router_of(dst);
  if (node == last) return port_run(dst % hosts_per_router_);
  const std::uint32_t here = group_of(node);
  const std::uint32_t there = (last - hosts_) / shape_.leaves;
  const std::uint32_t to = (last - hosts_) % shape_.leaves;
  const std::uint32_t ahead = there >= here ? there - here : there + shape_.groups - here;
  const std::size_t bundle = shape_.parallel_links;

  if (!is_gateway(node)) {
    return ahead == 0 ? port_run(hosts_per_router_, shape_.spines * bundle) : ways_out_[ahead];
  }
  if (shape_.spines != 0) {
    if (ahead == 0) return port_run(to * bundle, bundle);
    const Exits own = exits_to_group(node, there);
    // Only a detour comes to a spine without such a link, and any leaf finds it another.
    return own.count > 0 ? ports(own) : port_run(0, first_global_port_);
  }
  const std::uint32_t from = node - first_gateway_ - (here * shape_.leaves);
  if (ahead == 0) return local_ports(from, to);
  if (const auto local = ways_out_[way_out(ahead, from, to)]; !local.empty()) return local;
  const Exits direct = exits_to(node, last, last + 1);
  return ports(direct.count > 0 ? direct : exits_to_group(node, there));
}

// The order of links is local and global; with spines it is up, global and down.
Turn GroupRoutes::turn(NodeId node, PortId from, PortId to) const {
  if (shape_.spines != 0 && is_gateway(node)) {
    return is_global(node, from) && is_global(node, to) ? Turn::back : Turn::onward;
  }
  if (to < hosts_per_router_) return Turn::to_host;
  if (from < hosts_per_router_) return Turn::onward;
  return !is_global(node, from) && is_global(node, to) ? Turn::onward : Turn::back;
}

int GroupRoutes::minimal_channels() const {
  return shape_.spines == 0 && shape_.groups > 1 && shape_.leaves > 1 ? 2 : 1;
}

HostId GroupRoutes::host_beyond(std::size_t exit) const {
  const NodeId peer = exit_peers_[exit];
  return shape_.spines != 0 ? group_of(peer) * hosts_per_group()
                            : (peer - hosts_) * hosts_per_router_;
}

std::optional<std::size_t> GroupRoutes::shortcut(NodeId node, HostId dst) const {
  const NodeId last = router_of(dst);
  if (shape_.spines != 0 || group_of(node) == group_of(last) ||
      exits_to_group(node, group_of(last)).count + exits_to_group(last, group_of(node)).count > 0) {
    return std::nullopt;
  }
  const Exits own = exits(node);
  for (std::size_t exit = own.first; exit < own.first + own.count; ++exit) {
    if (exits_to(exit_peers_[exit], last, last + 1).count > 0) return exit;
  }
  return std::nullopt;
}

}  // namespace netweave
