#include "core/kernel/arrival_sorter.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <stdexcept>

namespace netweave {
namespace {

// Insertion sort beats anything else up to about this many.
constexpr std::size_t kFew = 32;

void insertion_sort(std::span<std::uint64_t> keys) {
  for (std::size_t next = 1; next < keys.size(); ++next) {
    const std::uint64_t key = keys[next];
    std::size_t hole = next;
    for (; hole > 0 && keys[hole - 1] < key; --hole) keys[hole] = keys[hole - 1];
    keys[hole] = key;
  }
}

}  // namespace

void ArrivalSorter::begin(Time start, Time end) {
  start_ = start;
  window_bits_ = static_cast<unsigned>(std::bit_width(static_cast<std::uint64_t>(end - start)));
  count_ = 0;
}

void ArrivalSorter::check_count(std::size_t count) {
  if (count >> kIndexBits != 0) throw std::length_error("too many arrivals at one node at once");
}

void ArrivalSorter::grow(std::size_t needed) {
  check_count(needed);
  const std::size_t size = std::bit_ceil(needed);
  keys_.resize(size);
  distributed_.resize(size);
  arrivals_.resize(size);
  bucket_ends_.resize(4 * size);
}

std::span<const std::uint64_t> ArrivalSorter::sort() {
  if (count_ > kFew) distribute();
  const std::span<std::uint64_t> keys(keys_.data(), count_);
  insertion_sort(keys);
  return keys;
}

// A counting sort on the leading bits, which leaves the keys nearly in order.
void ArrivalSorter::distribute() {
  const auto bucket_bits = static_cast<unsigned>(std::bit_width(count_));
  const unsigned shift = kTimeShift + std::min(window_bits_, 64 - kTimeShift) - bucket_bits;
  const std::span<std::uint32_t> ends(bucket_ends_.data(), std::size_t{1} << bucket_bits);
  const std::span<const std::uint64_t> keys(keys_.data(), count_);
  std::ranges::fill(ends, 0);
  std::uint32_t fullest = 0;
  for (const std::uint64_t key : keys) fullest = std::max(fullest, ++ends[key >> shift]);
  if (fullest > 2 * kFew) {
    std::sort(keys_.data(), keys_.data() + count_, std::greater{});
    return;
  }
  auto position = static_cast<std::uint32_t>(count_);
  for (std::uint32_t& bucket : ends) bucket = position -= bucket;
  for (const std::uint64_t key : keys) distributed_[ends[key >> shift]++] = key;
  keys_.swap(distributed_);
}

}  // namespace netweave
