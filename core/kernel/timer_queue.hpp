#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <vector>

#include "core/fine_time.hpp"
#include "core/ids.hpp"

namespace netweave {

struct Timer {
  Time time;
  NodeId node;  // below 2^24
  std::uint8_t kind;
  std::uint32_t index;

  auto operator<=>(const Timer&) const = default;
};

// A binary heap ordered by all of a timer's fields, so that the order of insertion has no effect.
class TimerHeap {
 public:
  [[nodiscard]] Time next_time() const { return next_time_; }

  [[gnu::always_inline]] void push(const Timer& timer) {
    const std::uint64_t identity =
        (std::uint64_t{timer.node} << 40U) | (std::uint64_t{timer.kind} << 32U) | timer.index;
    const Wide key = (Wide{timer.time} << 64) | identity;
    heap_.push_back(key);
    sift_up(heap_.size() - 1, key);
    next_time_ = std::min(next_time_, timer.time);
  }

  [[nodiscard]] Timer first() const {
    const auto identity = static_cast<std::uint64_t>(heap_.front());
    return {next_time_, static_cast<NodeId>(identity >> 40U),
            static_cast<std::uint8_t>(identity >> 32U), static_cast<std::uint32_t>(identity)};
  }

  [[nodiscard]] bool is_before(const TimerHeap& other) const {
    if (next_time_ != other.next_time_) return next_time_ < other.next_time_;
    return other.heap_.empty() || (!heap_.empty() && heap_.front() < other.heap_.front());
  }

  Timer pop() {
    const Timer timer = first();
    const std::size_t size = heap_.size() - 1;
    // The hole sinks to a leaf without a branch to mispredict; the last entry rarely rises far.
    std::size_t hole = 0;
    for (std::size_t child = 1; child < size; child = (2 * hole) + 1) {
      child += static_cast<std::size_t>(heap_[child + 1] < heap_[child]);
      heap_[hole] = heap_[child];
      hole = child;
    }
    if (hole < size) sift_up(hole, heap_[size]);
    heap_.pop_back();
    next_time_ = size == 0 ? kForever : static_cast<Time>(heap_.front() >> 64);
    return timer;
  }

  template <class Matches>
  void erase_if(const Matches& matches) {
    TimerHeap kept;
    while (!heap_.empty()) {
      if (const Timer timer = pop(); !matches(timer)) kept.push(timer);
    }
    *this = std::move(kept);
  }

 private:
  void sift_up(std::size_t hole, Wide key) {
    for (; hole > 0 && key < heap_[(hole - 1) / 2]; hole = (hole - 1) / 2) {
      heap_[hole] = heap_[(hole - 1) / 2];
    }
    heap_[hole] = key;
  }

  Time next_time_ = kForever;
  std::vector<Wide> heap_;
};

// A process's timers. Each connection has a distant timeout pending, and those are kept apart, so
// that the heap of the frequent timers stays small.
class TimerQueue {
 public:
  [[nodiscard]] Time next_time() const { return next_time_; }

  [[gnu::always_inline]] void push(const Timer& timer) {
    (timer.time - last_time_ < kDistant ? near_ : distant_).push(timer);
    next_time_ = std::min(next_time_, timer.time);
  }
  [[nodiscard]] Timer first() const {
    return (near_.is_before(distant_) ? near_ : distant_).first();
  }
  Timer pop() {
    const Timer timer = (near_.is_before(distant_) ? near_ : distant_).pop();
    last_time_ = timer.time;
    next_time_ = std::min(near_.next_time(), distant_.next_time());
    return timer;
  }

  template <class Matches>
  void erase_if(const Matches& matches) {
    near_.erase_if(matches);
    distant_.erase_if(matches);
    next_time_ = std::min(near_.next_time(), distant_.next_time());
  }

 private:
  static constexpr Time kDistant = 20 * kMicrosecond;

  Time next_time_ = kForever;
  Time last_time_ = 0;
  TimerHeap near_;
  TimerHeap distant_;
};

}  // namespace netweave
