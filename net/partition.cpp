#include "net/partition.hpp"

#include <boost/pending/disjoint_sets.hpp>
#include <map>
#include <utility>

namespace netweave {
namespace {
// Windows shorter than this hold too few events to pay for themselves.
constexpr Time kShortestLookahead = 10 * kNanosecond;

Time transit(const FabricPlan& plan, const Link& link) {
  return link.spec.delay + plan.latency_of(link.dst);
}

// Returns each process's distance from the nearest that has a host, or -1 if that is far.
std::vector<int> tiers_of(const Topology& topology, const Partition& partition) {
  std::vector<int> tiers(partition.position.size(), -1);
  for (const HostId host : topology.hosts()) tiers[partition.process_of[host]] = 0;
  // A deeper fabric is no Clos, and gains nothing from phases by tier.
  constexpr int kMostTiers = 6;
  bool has_grown = true;
  for (int tier = 0; tier < kMostTiers && std::exchange(has_grown, false); ++tier) {
    for (const Link& link : topology.links()) {
      int& far = tiers[partition.process_of[link.dst]];
      if (far >= 0 || tiers[partition.process_of[link.src]] != tier) continue;
      far = tier + 1;
      has_grown = true;
    }
  }
  return tiers;
}

template <class PhaseOfTier>
Phases phases_by(const FabricPlan& plan, const Partition& partition, std::span<const int> tiers,
                 const PhaseOfTier& phase_of) {
  Phases phases;
  for (const int tier : tiers) phases.of_process.push_back(phase_of(tier) ? 1 : 0);
  for (const Link& link : plan.topology().links()) {
    const ProcessId from = partition.process_of[link.src];
    const ProcessId to = partition.process_of[link.dst];
    if (from == to) continue;
    Time& least = phases.lookahead[phases.of_process[from]][phases.of_process[to]];
    // Sending takes at least a picosecond.
    least = std::min(least, transit(plan, link) + 1);
  }
  return phases;
}

// Only a link to a host lacks a switch's latency, so hosts and switches can take turns. In a Clos,
// odd and even tiers can too, which doubles the window where links are alike.
Phases best_phases(const FabricPlan& plan, const Partition& partition) {
  const std::vector<int> tiers = tiers_of(plan.topology(), partition);
  Phases by_kind = phases_by(plan, partition, tiers, [](int tier) { return tier != 0; });
  Phases by_tier = phases_by(plan, partition, tiers, [](int tier) { return tier % 2 != 0; });
  return by_tier.window() > by_kind.window() ? by_tier : by_kind;
}

}  // namespace

Partition partition(const FabricPlan& plan) {
  const Topology& topology = plan.topology();
  const auto nodes = topology.nodes();

  boost::disjoint_sets_with_storage<> groups(nodes.size());
  for (const Link& link : topology.links()) {
    if (transit(plan, link) < kShortestLookahead || topology.is_in_server(link))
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

  result.phases = best_phases(plan, result);
  for (const PhaseTimes& from : result.phases.lookahead)
    result.lookahead = std::min({result.lookahead, from[0], from[1]});
  // An architecture's switches may post to each other without a link.
  if (plan.architecture() != nullptr) result.phases = {};
  return result;
}

Partition restricted(const Partition& whole, const std::vector<bool>& is_kept) {
  Partition part{
      std::vector<ProcessId>(is_kept.size()), {}, whole.lookahead, {{}, whole.phases.lookahead}};
  std::vector<ProcessId> renumbered(whole.position.size(), kNoId);
  for (NodeId node = 0; node < is_kept.size(); ++node) {
    if (!is_kept[node]) continue;
    ProcessId& process = renumbered[whole.process_of[node]];
    if (process == kNoId) {
      process = static_cast<ProcessId>(part.position.size());
      part.position.push_back(whole.position[whole.process_of[node]]);
      if (!whole.phases.of_process.empty())
        part.phases.of_process.push_back(whole.phases.of_process[whole.process_of[node]]);
    }
    part.process_of[node] = process;
  }
  return part;
}

}  // namespace netweave
