#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "core/fine_time.hpp"
#include "core/results/workload_records.hpp"

namespace netweave {

// The parts of a step: the kinds of Parallelism, and then these.
enum StepPart : std::uint8_t {
  kBubble = kParallelismNames.size(),
  kStraggler,
  kIdle,
  kCompute,
  kStepParts
};

// Spreads the ranks' time over the steps, which follow each other without a gap.
class Ledger {
 public:
  Ledger(std::span<StepRecord> steps, std::int64_t ranks)
      : steps_(steps), ranks_(ranks), sums_(steps.size()) {}

  // Some rank spent the time from `from` to `to` on that part. The order of entries is free.
  void add(std::size_t part, Time from, Time to) {
    auto step = std::ranges::upper_bound(steps_, from, {}, &StepRecord::finish);
    for (; step != steps_.end() && from < to; ++step) {
      const Time length = std::min(to, step->finish) - from;
      sums_[step - steps_.begin()].at(part) += length;
      from += length;
    }
  }

  void write_splits() {
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      StepRecord& step = steps_[index];
      std::array<Time, kStepParts> means{};
      Time left = step.finish - step.start;
      for (std::size_t part = 0; part < kStepParts; ++part) {
        means.at(part) = static_cast<Time>(sums_[index].at(part) / ranks_);
        left -= means.at(part);
      }
      // What rounding down has lost, a few picoseconds, goes to the longest wait.
      *std::max_element(means.begin(), means.begin() + kCompute) += left;
      step.split = {.compute = means[kCompute],
                    .bubble = means[kBubble],
                    .straggler = means[kStraggler],
                    .idle = means[kIdle]};
      std::copy_n(means.begin(), step.split.exposed.size(), step.split.exposed.begin());
    }
  }

 private:
  std::span<StepRecord> steps_;
  std::int64_t ranks_;
  std::vector<std::array<Wide, kStepParts>> sums_;  // over the ranks, which may not fit a Time
};

}  // namespace netweave
