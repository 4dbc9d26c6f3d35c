#pragma once

#include <memory>
#include <span>

#include "core/engine.hpp"
#include "engines/cluster.hpp"

namespace netweave {

// Advances the engines together, and lets their coordinators act in between.
class Run {
 public:
  virtual ~Run() = default;

  // Runs all events before `until`, which is not before now(). Returns false once the run has
  // ended.
  virtual bool advance(Time until) = 0;
  [[nodiscard]] virtual Time now() const = 0;
  [[nodiscard]] virtual Activity activity() const = 0;
  // Runs to the end, and returns what the engines and the workloads report. It is the last call.
  // Only the first MPI rank gets any records.
  virtual RunRecords finish() = 0;
};

// What the arguments refer to must outlive the run.
std::unique_ptr<Run> start_engines(std::span<Engine* const> engines, const Cluster& cluster,
                                   Recorder& recorder, int threads, RunObserver& observer);

}  // namespace netweave
