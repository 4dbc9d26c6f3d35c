#pragma once

#include "sim/summary/summary.hpp"

namespace netweave {

// Adds the totals of packets, drops, pauses and links.
void add_network_totals(const Results& results, Summary& summary);

}  // namespace netweave
