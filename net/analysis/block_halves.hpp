#pragma once

#include <vector>

#include "net/circuits/circuit_table.hpp"

namespace netweave {

// Half of the hosts, in blocks that few links join to the others. Circuits follow the traffic, so
// the blocks' numbers say nothing of where the narrow cut is.
std::vector<HostId> half_by_blocks(const Topology& network, const CircuitTable& circuits);

}  // namespace netweave
