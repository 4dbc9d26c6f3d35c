#include "net/partition.hpp"

#include <boost/pending/disjoint_sets.hpp>
#include <map>

namespace netweave {
namespace {
// Windows shorter than this hold too few events to pay for themselves.
constexpr Time kShortestLookahead = 10 * kNanosecond;
}  // namespace

Partition partition(const FabricPlan& plan) {
  const Topology& topology = plan.topology();
  const auto nodes = topology.nodes();
  const auto transit = [&](const Link& link) {
    return link.spec.delay + plan.latency_of(link.dst);
  };

  boost::disjoint_sets_with_storage<> groups(nodes.size());
  for (const Link& link : topology.links()) {
    if (transit(link) < kShortestLookahead || topology.is_in_server(link))
      groups.union_set(link.src, link.dst);
  }

  // Each thread takes the same stretch of every tier, which keeps most links within a thread.
  std::map<std::string_view, double> tier_sizes;
  for (const NodeSpec& node : nodes) ++tier_sizes[node.tier];
  std::map<std::string_view, double> seen;
  Partition result{.process_of = std::vector<ProcessId>(nodes.size(), kNoId), .position = {}};
  for (NodeId node = 0; node < nodes.size(); ++node) {
    const double rank = seen[nodes[node].tier]++;
    ProcessId& process = result.process_of[groups.find_set(node)];
    if (process == kNoId) {
      process = static_cast<ProcessId>(result.position.size());
      result.position.push_back((rank + 0.5) / tier_sizes[nodes[node].tier]);
    }
    result.process_of[node] = process;
  }

  for (const Link& link : topology.links()) {
    if (result.process_of[link.src] != result.process_of[link.dst]) {
      // Sending takes at least a picosecond.
      result.lookahead = std::min(result.lookahead, transit(link) + 1);
    }
  }
  return result;
}

Partition restricted(const Partition& whole, const std::vector<bool>& is_kept) {
  Partition part{std::vector<ProcessId>(is_kept.size()), {}, whole.lookahead};
  std::vector<ProcessId> renumbered(whole.position.size(), kNoId);
  for (NodeId node = 0; node < is_kept.size(); ++node) {
    if (!is_kept[node]) continue;
    ProcessId& process = renumbered[whole.process_of[node]];
    if (process == kNoId) {
      process = static_cast<ProcessId>(part.position.size());
      part.position.push_back(whole.position[whole.process_of[node]]);
    }
    part.process_of[node] = process;
  }
  return part;
}

}  // namespace netweave
