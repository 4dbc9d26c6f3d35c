#include "engines/flow/lockstep.hpp"

#include <algorithm>
#include <utility>

namespace netweave {
namespace {

constexpr Time kStep = 250 * kNanosecond;

Time end_of_step_at(Time time) { return ((time / kStep) + 1) * kStep; }

}  // namespace

// What has ended already is told of at once.
Lockstep::Lockstep(Testbed& testbed) : testbed_(testbed) {
  for (Outcome outcome : testbed.take_outcomes()) {
    outcome.time = testbed.now();
    outcomes_.push(outcome);
  }
}

void Lockstep::give(Time now, Order order) {
  waiting_.push_back(std::move(order));
  if (now < step_end_) return;
  testbed_.advance(now);
  give_waiting();
}

void Lockstep::give_waiting() {
  for (const Order& order : std::exchange(waiting_, {})) order(testbed_.now());
}

Time Lockstep::next_event() const {
  return std::min({testbed_.next_event(), outcomes_.empty() ? kForever : outcomes_.front().time,
                   waiting_.empty() ? kForever : step_end_});
}

std::vector<Outcome> Lockstep::advance(Time limit) {
  if (outcomes_.empty()) {
    if (testbed_.now() >= step_end_) give_waiting();
    if (waiting_.empty() && testbed_.next_event() < limit)
      last_step_ = end_of_step_at(testbed_.next_event()) - kStep;
    testbed_.advance(
        std::min(limit, waiting_.empty() ? end_of_step_at(testbed_.next_event()) : step_end_));
    for (const Outcome& outcome : testbed_.take_outcomes()) outcomes_.push(outcome);
  }
  std::vector<Outcome> earliest;
  for (; !outcomes_.empty() && outcomes_.front().time < limit; outcomes_.pop()) {
    limit = outcomes_.front().time + 1;
    step_end_ = end_of_step_at(outcomes_.front().time);
    earliest.push_back(outcomes_.front());
  }
  return earliest;
}

}  // namespace netweave
