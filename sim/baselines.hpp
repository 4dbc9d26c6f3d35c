#pragma once

#include <functional>

#include "core/results/run_observer.hpp"
#include "core/results/run_records.hpp"
#include "engines/cluster.hpp"

// What the network cost each job, from runs of that job by itself.
namespace netweave {

using RunVariant = std::function<RunRecords(const Variant&, RunObserver&)>;

// Reads `network_cost`, once the workloads are made.
bool asks_for_baselines(const Cluster& cluster);
// Gives each job that has finished a step its steps alone and on a free scale-out network. The
// observer hears only of the progress, and may interrupt it. The other MPI ranks join the first
// in the runs alone, and wait while it makes those on a free network.
void add_baselines(RunRecords& records, RunObserver& observer, const Ranks& ranks,
                   const RunVariant& run);

}  // namespace netweave
