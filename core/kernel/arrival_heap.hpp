#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "core/kernel/arrival_sorter.hpp"

namespace netweave {

// The arrivals that a process's nodes send each other within a window. The heap moves only keys,
// which can be compared with ArrivalSorter's.
class ArrivalHeap {
 public:
  [[nodiscard]] bool empty() const { return keys_.empty(); }
  [[nodiscard]] std::uint64_t first_key() const { return keys_.front(); }

  void push(const Arrival& arrival, const ArrivalSorter& sorter) {
    if (free_.empty()) {
      ArrivalSorter::check_count(slots_.size() + 1);
      free_.push_back(slots_.size());
      slots_.emplace_back();
    }
    slots_[free_.back()] = arrival;
    keys_.push_back(sorter.key_of(arrival, free_.back()));
    free_.pop_back();
    std::ranges::push_heap(keys_, std::greater{});
  }

  // The returned arrival is valid until the next push().
  Arrival& pop() {
    std::ranges::pop_heap(keys_, std::greater{});
    free_.push_back(ArrivalSorter::index_of(keys_.back()));
    keys_.pop_back();
    return slots_[free_.back()];
  }

 private:
  std::vector<std::uint64_t> keys_;
  std::vector<Arrival> slots_;
  std::vector<std::size_t> free_;
};

}  // namespace netweave
