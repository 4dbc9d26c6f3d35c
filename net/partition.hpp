#pragma once

#include "core/kernel/partition.hpp"
#include "net/fabric_plan.hpp"

namespace netweave {

// Gives each node a logical process, shared only within a server and across links of almost no
// delay. Processes with a host are in phase 0.
Partition partition(const FabricPlan& plan);
// The same with only the processes of the nodes that are kept. The other nodes are in process 0.
Partition restricted(const Partition& whole, const std::vector<bool>& is_kept);

}  // namespace netweave
