#pragma once

#include "sim/forecast/forecast.hpp"
#include "sim/summary/summary.hpp"

namespace netweave {

// Adds the keys under `estimate`.
void add_forecast(const Forecast& forecast, Summary& facts);

}  // namespace netweave
