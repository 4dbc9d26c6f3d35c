#pragma once

#include "core/kernel/partition.hpp"

namespace netweave {

// A span of time that the processes of one phase can run without hearing from any other process.
struct Window {
  Time start = 0;
  Time end = 0;
  unsigned phase = 0;
};

// Chooses each window from the times of the phases' next events, so all threads choose alike.
class WindowRule {
 public:
  explicit WindowRule(const Partition& partition);

  [[nodiscard]] bool has_phases() const { return !phases_.of_process.empty(); }
  [[nodiscard]] std::uint8_t phase_of(ProcessId process) const {
    return has_phases() ? phases_.of_process[process] : 0;
  }
  [[nodiscard]] Time usual_length() const;
  // Neither phase has an event before its time in `next`, and one of those is before `limit`.
  [[nodiscard]] Window window(const PhaseTimes& next, Time limit) const;

 private:
  Phases phases_;
};

}  // namespace netweave
