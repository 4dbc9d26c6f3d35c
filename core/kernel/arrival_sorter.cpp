#include "core/kernel/arrival_sorter.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>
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

// The most keys in a bucket that are put right by looking at their neighbours.
constexpr std::size_t kLongestReach = 2 * kFew;
constexpr std::size_t kPadding = kLongestReach + 4;

#ifdef __x86_64__
// Sorts keys of which none is `reach` or more places from its own. A key moves by the number of
// neighbours that are on the wrong side of it, and counting those takes no branch. Both arrays are
// padded.
[[gnu::target("avx2")]] void sort_by_counting(std::uint64_t* keys, std::size_t count,
                                              std::size_t reach, std::uint64_t* sorted) {
  using Four [[gnu::vector_size(32), gnu::aligned(8), gnu::may_alias]] = std::int64_t;
  std::fill(keys - reach, keys, std::numeric_limits<std::int64_t>::max());
  std::fill(keys + count, keys + count + reach + 3, 0);
  for (std::size_t first = 0; first < count; first += 4) {
    const Four own = *reinterpret_cast<const Four*>(keys + first);
    Four place{0, 1, 2, 3};
    for (std::size_t apart = 1; apart < reach; ++apart) {
      // A comparison that holds gives -1.
      place += own > *reinterpret_cast<const Four*>(keys + first - apart);
      place -= *reinterpret_cast<const Four*>(keys + first + apart) > own;
    }
    for (int lane = 0; lane < 4; ++lane) sorted[first + place[lane]] = own[lane];
  }
}
#endif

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
  keys_.resize(size + kPadding);
  distributed_.resize(size + (2 * kPadding));
  arrivals_.resize(size);
  bucket_ends_.resize(4 * size);
}

std::span<const std::uint64_t> ArrivalSorter::sort() {
  const std::span<std::uint64_t> keys(keys_.data(), count_);
  // What comes over one link is in order already.
  if (std::ranges::is_sorted(keys, std::greater{})) return keys;
  count_ > kFew ? distribute() : insertion_sort(keys);
  return keys;
}

// A counting sort on the leading bits leaves the keys nearly in order, and a second pass ends it.
void ArrivalSorter::distribute() {
  const auto bucket_bits = static_cast<unsigned>(std::bit_width(count_));
  const unsigned shift = kTimeShift + std::min(window_bits_, 64 - kTimeShift) - bucket_bits;
  const std::span<std::uint32_t> ends(bucket_ends_.data(), std::size_t{1} << bucket_bits);
  const std::span<const std::uint64_t> keys(keys_.data(), count_);
  std::ranges::fill(ends, 0);
  std::uint32_t fullest = 0;
  for (const std::uint64_t key : keys) fullest = std::max(fullest, ++ends[key >> shift]);
  if (fullest > kLongestReach) {
    std::sort(keys_.data(), keys_.data() + count_, std::greater{});
    return;
  }
  auto position = static_cast<std::uint32_t>(count_);
  for (std::uint32_t& bucket : ends) bucket = position -= bucket;
  std::uint64_t* nearly = distributed_.data() + kPadding;
  for (const std::uint64_t key : keys) nearly[ends[key >> shift]++] = key;
#ifdef __x86_64__
  // The vectors compare signed numbers.
  if (window_bits_ + kTimeShift < 64 && __builtin_cpu_supports("avx2")) {
    sort_by_counting(nearly, count_, fullest, keys_.data());
    return;
  }
#endif
  std::copy_n(nearly, count_, keys_.data());
  insertion_sort({keys_.data(), count_});
}

}  // namespace netweave
