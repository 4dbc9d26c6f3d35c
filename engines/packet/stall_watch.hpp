#pragma once

#include "engines/packet/world.hpp"

namespace netweave {

// Watches for a run that can no longer progress. Its checks fall at times that follow from the
// traffic alone, so neither threads nor telemetry change when a run is given up.
class StallWatch final : public Coordinator {
 public:
  // `activity` covers all engines, since a run is not given up while any of them progresses.
  StallWatch(const World& world, std::function<Activity()> activity);

  [[nodiscard]] Time next_time() const override { return next_check_; }
  std::optional<StopCause> act(Time now) override;
  // Whether queues have long been waiting for each other, whatever else is moving.
  bool finds_deadlock(Time now);
  [[nodiscard]] const std::vector<std::string>& deadlock() const { return deadlock_; }

 private:
  const World& world_;
  std::function<Activity()> activity_;
  Time deadlock_horizon_;
  Time last_repair_ = 0;
  Time next_check_;
  std::vector<std::string> deadlock_;
};

}  // namespace netweave
