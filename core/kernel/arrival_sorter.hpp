#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/kernel/arrival.hpp"

namespace netweave {

// Puts one node's arrivals of one window in order, in linear time.
class ArrivalSorter {
 public:
  static constexpr Time kLongestWindow = Time{1} << 24;

  void begin(Time start, Time end);
  // Adds the arrivals that are before `end`, which must not move, and gives the others to
  // `postpone`. Sorting is fastest when the latest are added first.
  template <class Postpone>
  void add_before(Time end, std::span<Arrival> arrivals, const Postpone& postpone) {
    if (count_ + arrivals.size() > arrivals_.size()) grow(count_ + arrivals.size());
    std::size_t count = count_;
    for (Arrival& arrival : arrivals) {
      if (arrival.time < end) {
        keys_[count] = key_of(arrival, count);
        arrivals_[count++] = &arrival;
      } else {
        postpone(arrival);
      }
    }
    count_ = count;
  }
  // Returns the keys for at(), the latest first.
  std::span<const std::uint64_t> sort();
  [[nodiscard]] Arrival& at(std::uint64_t key) const { return *arrivals_[index_of(key)]; }

  // Keys ascend with time and tie rank, and also carry an index below the limit of check_count().
  [[nodiscard]] std::uint64_t key_of(const Arrival& arrival, std::size_t index) const {
    const auto offset = static_cast<std::uint64_t>(arrival.time - start_);
    return (offset << kTimeShift) | (std::uint64_t{arrival.tie_rank()} << kIndexBits) | index;
  }
  [[nodiscard]] Time time_of(std::uint64_t key) const {
    return start_ + static_cast<Time>(key >> kTimeShift);
  }
  static std::size_t index_of(std::uint64_t key) { return key & ((1U << kIndexBits) - 1); }
  static void check_count(std::size_t count);

 private:
  static constexpr unsigned kIndexBits = 24;
  static constexpr unsigned kTimeShift = 40;

  void grow(std::size_t needed);
  void distribute();

  Time start_ = 0;
  unsigned window_bits_ = 0;
  std::size_t count_ = 0;
  std::vector<std::uint64_t> keys_;
  std::vector<std::uint64_t> distributed_;
  std::vector<Arrival*> arrivals_;
  std::vector<std::uint32_t> bucket_ends_;
};

}  // namespace netweave
