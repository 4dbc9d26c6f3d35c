#pragma once

#include <string>
#include <vector>

#include "tools/sweep/folder.hpp"

namespace netweave::sweep {

// As a POSIX shell reads it back.
std::string shell_line(const std::vector<std::string>& words);

// As many of `wanted` as one job array may have at this site, with a warning if those are fewer.
int tasks_that_fit(int wanted, const Log& log);

// Writes a job array whose every task runs `command` with its own --shard. Returns the path.
std::string write_slurm_script(const Folder& folder, const Plan& plan,
                               const std::vector<std::string>& command, int tasks, int cores,
                               const Log& log);

}  // namespace netweave::sweep
