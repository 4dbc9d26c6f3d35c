#include "engines/fault_planning.hpp"

#include <algorithm>
#include <array>

#include "core/format.hpp"

namespace netweave {
namespace {

// The names are in the order of FailedLink::Tier.
constexpr auto kTiers = std::to_array<std::string_view>({"leaf", "spine", "core"});

// The first link to each neighbour in `tier`.
std::vector<Link> links_to(const Topology& topology, NodeId node, std::string_view tier) {
  std::vector<Link> links;
  for (const Link& link : topology.links_from(node)) {
    if (topology.nodes()[link.dst].tier == tier &&
        std::ranges::find(links, link.dst, &Link::dst) == links.end()) {
      links.push_back(link);
    }
  }
  return links;
}

Link find_link(const FailedLink& failed, const Topology& topology) {
  const auto tier = static_cast<std::size_t>(failed.tier);
  const std::string name = fmt::format("{}{}", kTiers.at(tier), failed.switch_id);
  const std::optional<NodeId> node = topology.find(name);
  if (!node) {
    throw InputError(failed.where, fmt::format("the topology has no {}; TOR, AGG and CORE stand "
                                               "for the leaf, spine and core switches of a Clos",
                                               name));
  }
  std::vector<Link> links;
  if (tier + 1 < kTiers.size()) links = links_to(topology, *node, kTiers.at(tier + 1));
  // The top tier has only links down.
  if (links.empty() && tier > 0) links = links_to(topology, *node, kTiers.at(tier - 1));
  if (failed.link_id >= std::ssize(links)) {
    throw InputError(failed.where, fmt::format("link_id must be below {} for {}, not {}",
                                               links.size(), name, failed.link_id));
  }
  return links[failed.link_id];
}

}  // namespace

FaultPlan with_scenario_faults(FaultPlan plan, const Settings& scenario, const Topology& topology) {
  std::uint64_t position = 0;
  for (const Settings& fault : scenario.sections("faults")) {
    FaultSite site(fault, topology, plan, Random(scenario.integer("seed"), position++, "fault"));
    fault.make<FaultMaker>(site);
  }
  return plan;
}

FaultPlan plan_faults(const Cluster& cluster) {
  const Topology& topology = cluster.plan.topology();
  FaultPlan plan;
  for (const WorkloadEntry& job : cluster.workloads) {
    for (const FailedLink& failed : job.workload->failed_links()) {
      const Link link = find_link(failed, topology);
      for (const LinkId id :
           {topology.link_id(link.src, link.src_port), topology.link_id(link.dst, link.dst_port)}) {
        plan.links.push_back({.link = id, .effect = LinkFault::Effect::down});
      }
    }
  }
  plan = with_scenario_faults(std::move(plan), cluster.scenario, topology);
  std::ranges::stable_sort(plan.gpus, {}, &ComputeFault::host);
  return plan;
}

}  // namespace netweave
