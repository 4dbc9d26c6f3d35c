#include "net/scheduled/layout.hpp"

#include <algorithm>
#include <map>

namespace netweave {

ScheduledLayout::ScheduledLayout(const FabricPlan& plan)
    : plan_(plan),
      switches_(fabric_switches(plan.network())),
      index_of_(plan.topology().nodes().size(), kNoId),
      exits_(index_of_.size()),
      any_leaf_of_(index_of_.size(), kNoId) {
  for (std::uint32_t index = 0; index < switches_.size(); ++index)
    index_of_[switches_[index]] = index;

  // A set of leaves has a target for any of them, and then one for each.
  std::map<std::vector<NodeId>, std::uint32_t> first_targets;
  for (const HostId host : plan.network().hosts()) {
    exits_[host] = find_exits(host);
    std::vector<NodeId> leaves;
    for (const Exit& exit : exits_[host]) leaves.push_back(exit.leaf);
    std::ranges::sort(leaves);
    leaves.erase(std::ranges::unique(leaves).begin(), leaves.end());
    const auto [entry, is_new] = first_targets.try_emplace(leaves, targets_.size());
    if (is_new) {
      targets_.push_back({kNoId, host, true});
      for (const NodeId leaf : leaves) targets_.push_back({leaf, host, leaves.size() == 1});
    }
    any_leaf_of_[host] = entry->second;
    for (Exit& exit : exits_[host]) {
      exit.target =
          entry->second + 1 +
          static_cast<std::uint32_t>(std::ranges::find(leaves, exit.leaf) - leaves.begin());
    }
  }

  for (const LinkId link : plan.network_routes().longest_route())
    longest_crossing_ += crossing_of(plan.network().links()[link]);
}

// A host may be behind NICs that are nodes of their own.
std::vector<ScheduledLayout::Exit> ScheduledLayout::find_exits(HostId host) const {
  const Topology& network = plan_.network();
  std::vector<Exit> exits;
  std::vector<NodeId> reached{host};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (const Link& link : network.links_from(reached[next])) {
      if (index_of_[link.dst] != kNoId) {
        exits.push_back({link.dst, link.dst_port, kNoId});
      } else if (network.nodes()[link.dst].tier == kNicTier &&
                 std::ranges::count(reached, link.dst) == 0) {
        reached.push_back(link.dst);
      }
    }
  }
  return exits;
}

bool ScheduledLayout::is_leaf(NodeId node) const {
  return std::ranges::any_of(plan_.network().links_from(node),
                             [](const Link& link) { return !link.spec.cells.is_used(); });
}

Time ScheduledLayout::crossing_of(const Link& link) const {
  return link.spec.cells.is_used() ? link.spec.delay + plan_.latency_of(link.dst) : 0;
}

Time ScheduledLayout::crossing(NodeId node, HostId dst) const {
  Time sum = 0;
  while (node != dst) {
    const std::span<const PortId> ports = plan_.network_routes().next_hops(node, dst);
    if (ports.empty()) break;
    const Link& link = plan_.network().links_from(node)[ports.front()];
    sum += crossing_of(link);
    node = link.dst;
  }
  return sum;
}

}  // namespace netweave
