#pragma once

#include <vector>

#include "tools/sweep/folder.hpp"

namespace netweave::sweep {

struct RunLimits {
  double seconds = 0;  // of wall time; 0 for none
  Bytes memory = 0;    // resident; 0 for none

  // A run with no result is tried again, unless it would meet the same limit.
  [[nodiscard]] bool calls_for_a_run(const Record& record) const;
};

struct SweepContext {
  const ScenarioSource& source;
  const Design& design;
  const std::string& model;
  FileHashes& hashes;
  const Folder& folder;
  RunLimits limits;
  int jobs = 1;
  int threads = 1;  // of each job
};

// Does those of `runs` that the folder lacks, in other processes, and waits for any that
// another process is doing. A signal ends it early. Returns how many it did.
std::size_t run_missing(const SweepContext& context, const std::vector<PlannedRun>& runs,
                        ProgressMeter& meter);

}  // namespace netweave::sweep
