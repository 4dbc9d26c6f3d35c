#include "engines/cluster.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "engines/nic_lenders.hpp"

namespace netweave {

Cluster::Cluster(const Settings& settings, const Variant& differences,
                 const ExpectedTraffic& traffic)
    : scenario(settings),
      variant(differences),
      plan(settings.section("topology"), settings.section("switch"),
           variant.is_draft ? std::vector<Settings>() : settings.sections("faults"), traffic),
      is_taken(plan.topology().nodes().size()) {
  if (!variant.is_draft) nic_lenders = find_nic_lenders(scenario, plan);
  for (const Settings& workload : scenario.sections("workloads")) {
    std::string name = workload.has("name")
                           ? workload.text("name")
                           : fmt::format("{}{}", workload.kind(), workloads.size());
    if (std::ranges::find(workloads, name, &WorkloadEntry::name) != workloads.end())
      workload.fail("name", fmt::format("two workloads are named '{}'", name));
    workloads.push_back({std::move(name), workload});
  }
  if (workloads.empty()) scenario.fail("workloads", "is empty; there is nothing to simulate");
}

}  // namespace netweave
