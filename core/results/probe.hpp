#pragma once

#include <cstdint>

#include "core/units.hpp"

namespace netweave {

// A sender's state at one moment. Values that its congestion control does not have are NaN.
struct ProbeSample {
  Time time = 0;
  std::uint32_t flow = 0;  // row of the flow table
  double rate = 0;         // bits per second
  double window = 0;       // wire bytes
  Time rtt = kNever;       // the latest sample
  double alpha = 0;
};

}  // namespace netweave
