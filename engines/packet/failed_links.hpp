#pragma once

#include "engines/packet/workload_set.hpp"
#include "net/faults/fault.hpp"

namespace netweave {

// Takes the links that the workloads' files declare broken down from the start.
void add_failed_links(const WorkloadSet& traffic, const Topology& topology, FaultPlan& plan);
// Adds the entries of `faults`, which are the same each time.
FaultPlan with_scenario_faults(FaultPlan plan, const Settings& scenario, const Topology& topology);

}  // namespace netweave
