#pragma once

#include "core/ids.hpp"
#include "core/units.hpp"

namespace netweave {

class FabricPlan;

// How long a lone packet waits, on average, for the rotating circuits of its route to come round.
Time mean_circuit_wait(const FabricPlan& plan, HostId src, HostId dst);

}  // namespace netweave
