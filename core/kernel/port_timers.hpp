#pragma once

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>
#include <vector>

#include "core/kernel/timer_queue.hpp"

namespace netweave {

// One timer for each port of a process's nodes, in a tournament tree. Most timers are of this kind.
// Unlike a heap, the tree takes the same few steps for every change, so no branch is mispredicted.
class PortTimers {
 public:
  // Before any timer is set, and in the order of the nodes' ids. Returns the first port's slot.
  std::uint32_t add_ports(NodeId node, std::size_t count) {
    const auto first = static_cast<std::uint32_t>(owners_.size());
    for (std::size_t port = 0; port < count; ++port)
      owners_.push_back({node, static_cast<std::uint32_t>(port)});
    leaves_ = std::bit_ceil(std::clamp(static_cast<std::uint32_t>(owners_.size()), 1U, kSlots));
    if (leaves_ > 1) keys_.resize(std::size_t{2} * leaves_, kUnset);
    return first;
  }

  [[nodiscard]] Time next_time() const { return next_time_; }
  [[nodiscard]] Timer first() const {
    const Owner owner = owners_[root_ % kSlots];
    return {next_time_, owner.node, 0, owner.port};
  }

  // The slot must be unset. Returns false if the timer does not fit a key.
  [[gnu::always_inline]] bool set(std::uint32_t slot, Time time) {
    if (static_cast<std::uint64_t>(time - epoch_) >= kLongestOffset || slot >= kSlots)
        [[unlikely]] {
      if (root_ != kUnset || slot >= kSlots) return false;
      epoch_ = time;
    }
    if (slot == fired_) fired_ = kSlots;
    replace(slot, (static_cast<std::uint64_t>(time - epoch_) * kSlots) + slot);
    return true;
  }

  // Calls `fire` with the first timer's time and slot. It often sets that slot again, which then
  // takes one pass through the tree and not two.
  template <class Fire>
  [[gnu::always_inline]] void fire_first(const Fire& fire) {
    fired_ = static_cast<std::uint32_t>(root_ % kSlots);
    fire(Time{next_time_}, std::uint32_t{fired_});
    if (fired_ != kSlots) replace(std::exchange(fired_, kSlots), kUnset);
  }

 private:
  struct Owner {
    NodeId node;
    std::uint32_t port;
  };

  // A key holds the time since `epoch_`, and then the slot.
  static constexpr std::uint32_t kSlots = 1U << 16U;
  static constexpr std::uint64_t kLongestOffset = std::uint64_t{1} << 47U;
  static constexpr std::uint64_t kUnset = std::numeric_limits<std::uint64_t>::max();

  [[gnu::always_inline]] void replace(std::uint32_t slot, std::uint64_t key) {
    std::uint64_t* keys = keys_.data();
    for (std::size_t at = leaves_ + slot; at > 1; at /= 2) {
      keys[at] = key;
      key = std::min(key, std::uint64_t{keys[at ^ 1U]});
    }
    root_ = key;
    const Time time = epoch_ + static_cast<Time>(key / kSlots);
    next_time_ = key == kUnset ? kForever : time;
  }

  Time next_time_ = kForever;
  std::uint64_t root_ = kUnset;
  Time epoch_ = 0;
  std::uint32_t leaves_ = 1;
  std::uint32_t fired_ = kSlots;
  std::vector<std::uint64_t> keys_;  // entry i is the lesser of entries 2i and 2i + 1
  std::vector<Owner> owners_;        // by slot
};

}  // namespace netweave
