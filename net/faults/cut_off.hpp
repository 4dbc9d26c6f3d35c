#pragma once

#include "net/fabric_plan.hpp"
#include "net/faults/fault.hpp"

namespace netweave {

// The hosts, ascending, that the links which are down at `time` part from the largest group that
// can still reach each other. Empty when no link is down.
std::vector<HostId> hosts_cut_off(const FabricPlan& plan, const FaultPlan& faults, Time time);

}  // namespace netweave
