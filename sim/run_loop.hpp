#pragma once

#include <span>

#include "core/engine.hpp"
#include "engines/cluster.hpp"

namespace netweave {

// Advances the engines together until the run ends, and lets their coordinators act in between.
// Returns what the engines and the workloads report.
RunRecords run_engines(std::span<Engine* const> engines, const Cluster& cluster, Recorder& recorder,
                       int threads, RunObserver& observer);

}  // namespace netweave
