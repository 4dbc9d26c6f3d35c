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

// By the nearest rank, so that it is a value that occurred. `sorted` must not be empty.
auto percentile_of(const auto& sorted, int per_mille) {
  return sorted[divide_up(std::ssize(sorted) * per_mille, 1000) - 1];
}

}  // namespace netweave
