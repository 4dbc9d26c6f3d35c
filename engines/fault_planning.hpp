#pragma once

#include "engines/cluster.hpp"

namespace netweave {

// The scenario's faults, and the links that the workloads' files declare broken.
FaultPlan plan_faults(const Cluster& cluster);
// Adds the entries of `faults`, which are the same each time.
FaultPlan with_scenario_faults(FaultPlan plan, const Settings& scenario, const Topology& topology);

}  // namespace netweave
