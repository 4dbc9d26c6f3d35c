#pragma once

#include <algorithm>
#include <cstdint>

#include "engines/event_queue.hpp"

namespace netweave {

class EventHandler {
 public:
  virtual ~EventHandler() = default;
  virtual void on_event(std::uint32_t subject, std::uint32_t detail) = 0;
};

// The flow engine's clock and pending events. An event cannot be cancelled, so its handler checks
// whether it still means anything.
class Scheduler {
 public:
  [[nodiscard]] const Time& now() const { return now_; }
  [[nodiscard]] Time next_time() const { return events_.next_time(); }
  [[nodiscard]] std::int64_t events_run() const { return events_run_; }

  // `time` must not be before now().
  void add(Time time, EventHandler& handler, std::uint32_t subject, std::uint32_t detail = 0) {
    events_.add(time, {&handler, subject, detail});
  }

  // Runs the events of next_time(), and those that they add for that same time.
  void run_instant() {
    for (now_ = next_time(); next_time() == now_; ++events_run_) {
      const Event event = events_.take();
      event.handler->on_event(event.subject, event.detail);
    }
  }

  // No event may be due before `time`.
  void skip_to(Time time) { now_ = std::max(now_, time); }

 private:
  struct Event {
    EventHandler* handler;
    std::uint32_t subject;
    std::uint32_t detail;
  };

  Time now_ = 0;
  std::int64_t events_run_ = 0;
  EventQueue<Event> events_;
};

}  // namespace netweave
