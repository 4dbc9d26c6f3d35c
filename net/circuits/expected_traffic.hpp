#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "core/ids.hpp"
#include "core/units.hpp"

namespace netweave {

enum class Parallelism : std::uint8_t;

// What a workload will send over the whole run.
struct ExpectedWorkload {
  std::string name;
  Time start = 0;
  std::vector<HostId> hosts = {};  // ascending
  // From one block to another.
  std::map<std::tuple<Parallelism, std::uint32_t, std::uint32_t>, double> bytes = {};
};

// Is given each host's block. A fabric that is drawn without one is only a draft, on which the
// workloads can be placed to find their traffic.
using ExpectedTraffic =
    std::function<std::vector<ExpectedWorkload>(std::span<const std::uint32_t>)>;

}  // namespace netweave
