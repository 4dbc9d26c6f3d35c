#pragma once

#include <vector>

#include "workloads/jobs/job_run.hpp"

namespace netweave {

// The few ranks that stand for a whole job in a rehearsal. Each program has one, but ranks that
// exchange plain messages stand only for themselves.
struct Cast {
  explicit Cast(const JobRun& run);

  std::vector<Rank> ranks;     // ascending
  std::vector<Rank> stand_in;  // by rank of the job
  // By group. Groups in which the same stand-in has the same slot become one circle, which has the
  // number of one of them.
  std::vector<std::uint32_t> circle_of;
  // The groups on which each of `ranks` makes calls.
  std::vector<std::vector<std::uint32_t>> groups;
  double tasks = 0;  // of one iteration
};

}  // namespace netweave
