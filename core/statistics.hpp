#pragma once

#include <array>
#include <iterator>
#include <string_view>

#include "core/units.hpp"

namespace netweave {

struct Percentile {
  std::string_view name;
  int per_mille;
};

// What a summary gives of every distribution, after its mean.
inline constexpr auto kSummaryPercentiles =
    std::to_array<Percentile>({{"p50", 500}, {"p95", 950}, {"p99", 990}, {"max", 1000}});

// Its index among `count` ascending values: the nearest rank, so that it is a value that occurred.
constexpr std::int64_t percentile_place(std::int64_t count, int per_mille) {
  return divide_up(count * per_mille, 1000) - 1;
}

// `sorted` must not be empty.
auto percentile_of(const auto& sorted, int per_mille) {
  return sorted[percentile_place(std::ssize(sorted), per_mille)];
}

}  // namespace netweave
