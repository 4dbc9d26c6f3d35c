#pragma once

#include <string>
#include <vector>

#include "sim/forecast/forecast.hpp"

namespace netweave {

// Rows for align_columns().
std::vector<std::vector<std::string>> forecast_rows(const Forecast& forecast);
// Such as "about 3.5 hours".
std::string rough_duration(double seconds);

}  // namespace netweave
