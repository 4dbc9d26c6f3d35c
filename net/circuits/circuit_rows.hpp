#pragma once

#include <vector>

#include "net/topology.hpp"

namespace netweave {

// One span of one direction of a circuit, for the result file.
struct CircuitRow {
  LinkId link;
  std::uint32_t optical_port;
  Time set;
  Time lit;
  Time until;
  Time period;
};

std::vector<CircuitRow> circuit_rows(const Topology& topology);

}  // namespace netweave
