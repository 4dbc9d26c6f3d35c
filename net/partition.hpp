#pragma once

#include "core/kernel/kernel.hpp"
#include "net/fabric_plan.hpp"

namespace netweave {

// Gives each node a logical process, shared only within a server and across links of almost no
// delay.
Partition partition(const FabricPlan& plan);

}  // namespace netweave
