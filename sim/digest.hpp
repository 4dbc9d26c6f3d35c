#pragma once

#include <string>

#include "sim/results.hpp"

namespace netweave {

// A hash of all that was simulated. It leaves out names, what is worked out without simulating,
// such as ideal times and estimates, and what is recorded only on request.
std::string digest_of(const Results& results);

}  // namespace netweave
