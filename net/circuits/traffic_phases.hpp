#pragma once

#include "net/circuits/circuit_model.hpp"
#include "net/circuits/expected_traffic.hpp"

namespace netweave {

// Those that the section "circuits" lists, or else one for each time at which a workload starts.
std::vector<TrafficPhase> traffic_phases(const Settings& circuits, const ExpectedTraffic& traffic,
                                         std::span<const std::uint32_t> block_of,
                                         std::uint32_t blocks);

}  // namespace netweave
