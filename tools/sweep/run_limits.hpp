#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "tools/sweep/folder.hpp"

// The limits of a sweep's runs, and the records of runs that end without a result.
namespace netweave::sweep {

using WallClock = std::chrono::steady_clock;

struct RunLimits {
  double seconds = 0;  // of wall time; 0 for none
  Bytes memory = 0;    // resident; 0 for none

  // A run with no result is tried again, unless it would meet the same limit.
  [[nodiscard]] bool calls_for_a_run(const Record& record) const;

  [[nodiscard]] std::optional<Record> time_exceeded(WallClock::time_point start) const;
  [[nodiscard]] std::optional<Record> memory_exceeded(Bytes resident,
                                                      WallClock::time_point start) const;
};

Record failed_run(std::string_view status, std::string cause, WallClock::time_point start);

}  // namespace netweave::sweep
