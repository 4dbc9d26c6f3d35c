#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

namespace netweave {

// The SplitMix64 finaliser (Steele, Lea and Flood, 2014): a bijection with full avalanche.
constexpr std::uint64_t mix(std::uint64_t value) {
  value = (value ^ (value >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  value = (value ^ (value >> 27U)) * 0x94d049bb133111ebULL;
  return value ^ (value >> 31U);
}

inline constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15ULL;

constexpr std::uint64_t combine(std::uint64_t hash, std::uint64_t value) {
  return mix(hash + kGoldenRatio + mix(value));
}

constexpr std::uint64_t combine(std::uint64_t hash, std::string_view text) {
  for (const char letter : text) hash = combine(hash, static_cast<unsigned char>(letter));
  return hash;
}

// Maps 32 random bits onto [0, count) without a division.
constexpr std::uint32_t scale_to(std::uint32_t bits, std::uint32_t count) {
  return static_cast<std::uint32_t>((std::uint64_t{bits} * count) >> 32U);
}

// One stream per (seed, entity, purpose), so that a draw in one place never shifts another. The
// distributions are our own because those of the standard library differ between versions.
class Random {
 public:
  Random() = default;
  Random(std::uint64_t seed, std::uint64_t entity, std::string_view purpose)
      : state_(combine(combine(mix(seed), entity), purpose)) {}

  std::uint64_t bits() { return mix(state_ += kGoldenRatio); }
  // In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }
  // In [0, count).
  std::uint32_t below(std::uint32_t count) {
    return scale_to(static_cast<std::uint32_t>(bits()), count);
  }
  bool chance(double probability) { return uniform() < probability; }
  double exponential(double mean) { return -mean * std::log(1 - uniform()); }

  template <class T>
  void shuffle(std::span<T> items) {
    for (auto left = static_cast<std::uint32_t>(items.size()); left > 1; --left) {
      std::swap(items[left - 1], items[below(left)]);
    }
  }

 private:
  std::uint64_t state_ = 0;
};

}  // namespace netweave
