#pragma once

#include "workloads/jobs/job_run.hpp"
#include "workloads/jobs/ledger.hpp"

namespace netweave {

// Charges all of each rank's time from the job's start until the last rank has ended `steps` steps,
// and perhaps some beyond. Every rank must have ended that many, and at least one.
void charge_time(const JobRun& run, std::size_t steps, Ledger& ledger);

}  // namespace netweave
