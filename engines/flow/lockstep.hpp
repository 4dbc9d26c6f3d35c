#pragma once

#include <functional>
#include <vector>

#include "core/ring.hpp"
#include "engines/packet/testbed.hpp"

namespace netweave {

// Advances a testbed together with the fluid. The packets run in short steps, so they may be a
// little further when the fluid answers one of their outcomes. The steps lie on a fixed grid, and
// such an answer waits for its step's end. So no result depends on where else the run halts, as it
// does for telemetry.
class Lockstep {
 public:
  // It is called when the testbed has reached the time that it is given.
  using Order = std::function<void(Time)>;

  explicit Lockstep(Testbed& testbed);

  // `now` is the fluid's time, which the testbed must not be behind.
  void give(Time now, Order order);

  [[nodiscard]] Time next_event() const;
  // The start of the last step in which packets or their timers have run.
  [[nodiscard]] Time last_step() const { return last_step_; }
  // Runs one step, up to `limit` at most. Returns the earliest outcomes before `limit` that it has
  // not yet returned, which are all of one instant.
  std::vector<Outcome> advance(Time limit);
  // Runs the packets to the end of the step of the last outcome.
  void end_step() { testbed_.advance(step_end_); }

 private:
  void give_waiting();

  Testbed& testbed_;
  Ring<Outcome> outcomes_;
  std::vector<Order> waiting_;
  Time last_step_ = 0;
  Time step_end_ = 0;  // of the last outcome that was returned
};

}  // namespace netweave
