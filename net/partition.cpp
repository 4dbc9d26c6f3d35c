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

}  // namespace netweave
