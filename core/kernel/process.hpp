#pragma once

#include <vector>

#include "core/kernel/mail.hpp"
#include "core/kernel/port_timers.hpp"

namespace netweave {

class Node;

// A logical process: a node, or several joined by links of almost no delay. Within a window it
// runs alone.
struct alignas(64) Process {
  Node* only_node = nullptr;     // null when it has several
  Outboxes* outboxes = nullptr;  // of the worker that runs it, or last did
  ProcessId id = 0;
  std::uint32_t mail = kNoId;  // where its mail begins in its home worker's list
  int home = 0;                // the worker that schedules it
  std::uint8_t phase = 0;
  bool is_listed = false;  // due to run in its phase's coming window
  bool is_outlet = true;   // it has no node, and so never runs
  TimerQueue timers;
  PortTimers port_timers;
  Time wake = kForever;       // time of its valid entry among its home worker's sleepers
  Time last_window = kNever;  // start of the last window in which it ran
  // A heap of arrivals that are well beyond the next window.
  std::vector<Arrival> held;

  [[nodiscard]] Time next_timer() const {
    return std::min(timers.next_time(), port_timers.next_time());
  }
  // There must be a timer.
  [[nodiscard]] bool is_port_timer_next() const {
    if (port_timers.next_time() != timers.next_time())
      return port_timers.next_time() < timers.next_time();
    return port_timers.first() < timers.first();
  }
};

}  // namespace netweave
