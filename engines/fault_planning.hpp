#pragma once

#include "engines/cluster.hpp"

namespace netweave {

// The scenario's faults, and the links that the workloads' files declare broken.
FaultPlan plan_faults(const Cluster& cluster);
// Returns `plan` with the scenario's `faults` added. Random choices come out the same in every
// call.
FaultPlan with_scenario_faults(FaultPlan plan, const Settings& scenario, const Topology& topology);

}  // namespace netweave
