#pragma once

#include <atomic>

#include "core/units.hpp"

namespace netweave {

// Lets any thread ask the kernel to return to its caller at a given time. That time must be at
// least a lookahead away, so that no window runs past it.
class StopRequest {
 public:
  void stop_at(Time time) {
    for (Time seen = due(); time < seen && !due_.compare_exchange_weak(seen, time);) {
    }
  }
  [[nodiscard]] Time due() const { return due_.load(std::memory_order_relaxed); }
  void clear() { due_ = kForever; }

 private:
  std::atomic<Time> due_ = kForever;
};

}  // namespace netweave
