#pragma once

#include "net/analysis/latency_budget.hpp"
#include "sim/summary/summary.hpp"

namespace netweave {

// Adds the keys under `fabric` and `cost`.
void add_fabric_facts(const FabricFacts& facts, Summary& summary);
// Adds the keys under `latency`.
void add_latency_budget(const LatencyBudget& budget, Summary& summary);

}  // namespace netweave
