#pragma once

#include "core/kernel/arrival_sorter.hpp"
#include "core/kernel/process.hpp"

namespace netweave {

// The events of one window at a node that is alone in its process. The node runs the loop over
// them, so that its handlers are inlined and it can look at the arrivals ahead of their time.
class Batch {
 public:
  Batch(Process& process, const ArrivalSorter& sorter, std::span<const std::uint64_t> keys,
        Time end, MailPrefetcher& prefetcher)
      : process_(process), sorter_(sorter), keys_(keys), end_(end), prefetcher_(prefetcher) {}

  // The arrivals, in order.
  [[nodiscard]] std::size_t size() const { return keys_.size(); }
  Arrival& operator[](std::size_t index) const {
    return sorter_.at(keys_[keys_.size() - 1 - index]);
  }

  // Calls on_arrival(arrival, index), on_port_timer(now, port) and, for other timers, the node's
  // on_timer().
  template <class SomeNode, class OnArrival, class OnPortTimer>
  [[gnu::always_inline]] void run(SomeNode& node, const OnArrival& on_arrival,
                                  const OnPortTimer& on_port_timer) {
    Process& process = process_;
    for (std::size_t index = 0;; ++index) {
      Arrival* arrival = index < size() ? &(*this)[index] : nullptr;
      const Time limit = arrival != nullptr ? arrival->time + 1 : end_;
      for (; process.next_timer() < limit; ++timers_run_) {
        if (process.is_port_timer_next()) {
          process.port_timers.fire_first(on_port_timer);
        } else {
          const Timer timer = process.timers.pop();
          node.on_timer(timer.time, timer.kind, timer.index);
        }
      }
      if (arrival == nullptr) return;
      if (index % kArrivalsPerPrefetch == 1) prefetch_mail();
      on_arrival(*arrival, index);
    }
  }

  // The rest is for a node that can tell the window's outcome without run().
  [[nodiscard]] Time end() const { return end_; }
  [[nodiscard]] bool has_only_port_timers() const { return process_.timers.next_time() >= end_; }
  // Removes the window's port timers, and calls `take` with each one's port.
  template <class Take>
  void take_port_timers(const Take& take) {
    while (process_.port_timers.next_time() < end_)
      process_.port_timers.fire_first([&](Time /*now*/, std::uint32_t port) { take(port); });
  }
  // To be called for the timers that run() would have had.
  void count_timers(std::int64_t count) { timers_run_ += count; }
  // Fetches a part of the next process's mail. Call it about twice for a chunk's worth of arrivals.
  static constexpr std::size_t kArrivalsPerPrefetch = MailChunk::kCapacity / 2;
  void prefetch_mail() { prefetcher_.step(); }
  [[nodiscard]] std::int64_t events() const { return timers_run_ + std::ssize(keys_); }

 private:
  Process& process_;
  const ArrivalSorter& sorter_;
  std::span<const std::uint64_t> keys_;
  Time end_;
  MailPrefetcher& prefetcher_;
  std::int64_t timers_run_ = 0;
};

}  // namespace netweave
