#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "core/display/log.hpp"
#include "core/display/progress_meter.hpp"

namespace netweave {

// On stderr: a bar on a terminal, and a log line now and then elsewhere. A short run shows neither.
// A calling program gets a message as often as the bar would move.
class ProgressDisplay final : public ProgressMeter {
 public:
  explicit ProgressDisplay(const Log& log);
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  // Takes the bar away.
  ~ProgressDisplay() override;

  void update(double fraction, const std::function<std::string()>& achieved) override;

 private:
  static constexpr double kSecondsBetweenUpdates = 0.2;
  static constexpr double kSecondsToFirstLine = 1;

  const Log& log_;
  bool is_terminal_;
  bool has_bar_ = false;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double next_seconds_ = kSecondsBetweenUpdates;    // of the next update
  double next_line_seconds_ = kSecondsToFirstLine;  // of the next log line
};

}  // namespace netweave
