#pragma once

#include <concepts>
#include <cstddef>

// Helps the per-packet path to avoid cache misses and mispredicted branches.
namespace netweave {

inline constexpr std::size_t kCacheLine = 64;

// The compiler takes a function that only prefetches for one without effect, and drops its calls.
// The empty statement prevents that.
[[gnu::always_inline]] inline void prefetch_line(const void* address) {
  __builtin_prefetch(address);
  __asm__ __volatile__("");
}

[[gnu::always_inline]] inline void prefetch_bytes(const void* start, std::size_t bytes) {
  for (std::size_t offset = 0; offset < bytes; offset += kCacheLine)
    prefetch_line(static_cast<const char*>(start) + offset);
}

template <class T>
[[gnu::always_inline]] inline void prefetch(const T& object) {
  prefetch_bytes(&object, sizeof(T));
  if constexpr (alignof(T) < kCacheLine)
    prefetch_line(reinterpret_cast<const char*>(&object) + sizeof(T) - 1);
}

// `condition ? yes : no` without a branch, for a condition that follows no pattern.
template <std::integral T>
[[gnu::always_inline]] constexpr T either(bool condition, T yes, T no) {
  return static_cast<T>(no ^ ((yes ^ no) & -static_cast<T>(condition)));
}

}  // namespace netweave
