#include "engines/packet/stall_watch.hpp"

#include <algorithm>

#include "net/deadlock.hpp"

namespace netweave {
namespace {

// A deadlock is declared sooner than a stall, unless a PFC watchdog may yet break it.
Time deadlock_horizon(const World& world) {
  if (world.plan.watchdog_period() > 0) return world.stall_horizon;
  return std::min(world.stall_horizon,
                  std::max(kMillisecond, 100 * world.traffic.facts().round_trip));
}

}  // namespace

StallWatch::StallWatch(const World& world, std::function<Activity()> activity)
    : world_(world),
      activity_(std::move(activity)),
      deadlock_horizon_(deadlock_horizon(world)),
      next_check_(deadlock_horizon_) {
  const auto await = [this](const Period& period) {
    if (period.until != kForever) last_repair_ = std::max(last_repair_, period.until);
  };
  last_repair_ = std::max(last_repair_, world.fabric.live_routes().last_change());
  last_repair_ = std::max(last_repair_, world.traffic.table().trees.last_rebuild());
  for (const LinkFault& fault : world.faults.links) await(fault.period);
  for (const ReceiverFault& fault : world.faults.receivers) await(fault.period);
}

bool StallWatch::finds_deadlock(Time now) {
  deadlock_ = find_deadlock(world_.fabric, now - (deadlock_horizon_ / 2));
  return !deadlock_.empty();
}

std::optional<StopCause> StallWatch::act(Time now) {
  const Time horizon = world_.stall_horizon;
  const Activity activity = activity_();
  const Time quiet = now - std::max(activity.last_progress, last_repair_);
  if (quiet >= deadlock_horizon_) {
    if (finds_deadlock(now) || (quiet >= horizon && !activity.is_awaiting))
      return StopCause::no_progress;
  }
  // Checks become rarer the longer nothing progresses, so that a long wait needs few of them.
  const Time wait = quiet < deadlock_horizon_ ? deadlock_horizon_ - quiet : quiet;
  next_check_ =
      std::min(kForever, now + (quiet < horizon ? std::min(wait, horizon - quiet) : wait));
  return std::nullopt;
}

}  // namespace netweave
