#pragma once

#include <optional>
#include <string>

namespace netweave {

// The cores that this process can keep busy: those that it may run on, within any CPU quota.
int usable_cores();

// Returns the tightest CPU quota of this process's control group and its ancestors, in cores. This
// is how containers are limited. `root` is the folder that holds proc/ and the groups' mounts.
std::optional<double> cpu_quota(const std::string& root = "/");

}  // namespace netweave
