#pragma once

#include <string>
#include <vector>

#include "tools/sweep/run_limits.hpp"

namespace netweave::sweep {

struct SweepContext {
  const ScenarioSource& source;
  const Design& design;
  const std::string& model;
  FileHashes& hashes;
  const Folder& folder;
  RunLimits limits;
  int jobs = 1;
  int threads = 1;  // of each job
  // The program and the words that make it call serve_sweep with its last word.
  std::vector<std::string> worker_command;
};

// Does those of `runs` that the folder lacks, in other processes, and waits for any that
// another process is doing. A signal ends it early. Returns how many it did.
std::size_t run_missing(const SweepContext& context, const std::vector<PlannedRun>& runs,
                        ProgressMeter& meter);

}  // namespace netweave::sweep
