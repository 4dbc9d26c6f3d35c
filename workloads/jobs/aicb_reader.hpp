#pragma once

#include <span>

#include "core/io/text_file.hpp"
#include "workloads/jobs/job.hpp"

namespace netweave {

// One training iteration in the format of AICB and SimAI, on the first of `hosts` where the file
// says how many ranks it has. Throws an InputError, and leaves warnings in `settings`.
Job read_aicb(const TextFile& file, std::span<const HostId> hosts, const Settings& settings);

}  // namespace netweave
