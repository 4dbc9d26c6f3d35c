#pragma once

#include "sim/results.hpp"
#include "sim/summary/summary.hpp"

namespace netweave {

// Adds the figures that acceptance tests bound: use of the NICs, loss, delay, and how soon PFC and
// ECN act.
void add_indicators(const Results& results, Summary& summary);

}  // namespace netweave
