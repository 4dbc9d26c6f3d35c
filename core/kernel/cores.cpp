#include "core/kernel/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

#include "core/format.hpp"
#include "core/text.hpp"

// The formats are those of Linux's cgroups(7), proc_pid_mountinfo(5), cgroup-v2.rst and
// sched-bwc.rst.
namespace netweave {
namespace {

namespace fs = std::filesystem;

bool lists_cpu(std::string_view names) {
  return fmt::format(",{},", names).find(",cpu,") != std::string::npos;
}

// A line is ID:CONTROLLERS:PATH, and version 2 names no controller.
std::optional<fs::path> own_group(const fs::path& root, bool is_version_2) {
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (is_version_2 ? controllers.empty() : lists_cpu(controllers)) return path;
  }
  return std::nullopt;
}

// An unlimited quota is "max" in version 2, which fails to parse, and -1 in version 1.
std::optional<double> quota_of(const fs::path& group, bool is_version_2) {
  double quota = 0;
  double period = 0;
  if (is_version_2) {
    std::ifstream(group / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
}

int allowed_cores() {
  if (cpu_set_t cores; sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace

std::optional<double> cpu_quota(const std::string& root) {
  std::optional<double> least;
  std::ifstream mounts(fs::path(root) / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    // ID PARENT DEVICE TOP MOUNT_POINT OPTIONS... - TYPE SOURCE OPTIONS
    const std::vector<std::string_view> words = split_words(line);
    if (words.size() < 10) continue;
    const std::string_view type = words[words.size() - 3];
    const bool is_version_2 = type == "cgroup2";
    if (!is_version_2 && (type != "cgroup" || !lists_cpu(words.back()))) continue;
    // A container's mount has its own group at the top.
    const fs::path below = own_group(root, is_version_2).value_or("").lexically_relative(words[3]);
    if (below.empty() || *below.begin() == "..") continue;
    fs::path group = root / fs::path(words[4]).relative_path();
    for (const fs::path& step : "." / below) {
      const std::optional<double> quota = quota_of(group /= step, is_version_2);
      if (quota && (!least || *quota < *least)) least = quota;
    }
  }
  return least;
}

int usable_cores() {
  static const std::optional<double> quota = cpu_quota();
  const double cores = allowed_cores();
  // The quota is rounded down, since throttled threads keep the others waiting at every barrier.
  return std::max(1, static_cast<int>(std::min(cores, quota.value_or(cores))));
}

}  // namespace netweave
