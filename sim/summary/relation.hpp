#pragma once

#include <array>
#include <string_view>

namespace netweave {

// How an `expect` entry, of a scenario or of a study, may bound a value. Only `above` and `below`
// leave out the limit itself.
inline constexpr std::array kRelations{"min", "max", "equals", "above", "below"};

// NaN meets no bound.
constexpr bool meets(double value, std::string_view relation, double limit) {
  if (relation == "above") return value > limit;
  if (relation == "below") return value < limit;
  return (relation == "max" || value >= limit) && (relation == "min" || value <= limit);
}

}  // namespace netweave
