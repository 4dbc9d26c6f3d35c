#pragma once

#include "collectives/library.hpp"
#include "workloads/jobs/job_run.hpp"
#include "workloads/outlook.hpp"

namespace netweave {

// `library` has planned the job's calls, and is null on the free network.
Outlook outlook_of(const JobRun& run, const Library* library);

}  // namespace netweave
