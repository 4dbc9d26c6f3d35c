#pragma once

#include "engines/packet/world.hpp"

namespace netweave {

// Watches for a run that can no longer progress. Its checks fall at times that follow from the
// traffic alone, so neither threads nor telemetry change when a run is given up.
class StallWatch {
 public:
  explicit StallWatch(const World& world);

  [[nodiscard]] Time next_check() const { return next_check_; }
  // At next_check(). Returns whether to give up. `is_busy` tells of work that no host knows of.
  bool check(bool is_busy = false);
  // Whether queues have long been waiting for each other, whatever else is moving.
  bool finds_deadlock(Time now);
  [[nodiscard]] const std::vector<std::string>& deadlock() const { return deadlock_; }

 private:
  const World& world_;
  Time deadlock_horizon_;
  Time last_repair_ = 0;
  Time next_check_;
  std::vector<std::string> deadlock_;
};

}  // namespace netweave
