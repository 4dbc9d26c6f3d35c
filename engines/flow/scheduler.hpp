#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "core/processor.hpp"
#include "engines/event_queue.hpp"

namespace netweave {

class EventHandler {
 public:
  virtual ~EventHandler() = default;
  // Lets it fetch its state into the cache, shortly before an event.
  virtual void prefetch() const {}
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
  // The state of thousands of ranks does not fit in the cache, so it is fetched a few events ahead.
  void run_instant() {
    for (now_ = next_time(); next_time() == now_;) {
      std::size_t count = 0;
      for (; count < batch_.size() && next_time() == now_; ++count) {
        batch_.at(count) = events_.take();
        prefetch_line(batch_.at(count).handler);
      }
      const std::span<const Event> batch(batch_.data(), count);
      for (const Event& event : batch) event.handler->prefetch();
      for (const Event& event : batch) event.handler->on_event(event.subject, event.detail);
      events_run_ += std::ssize(batch);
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
  std::array<Event, 16> batch_ = {};
};

}  // namespace netweave
