#pragma once

#include <string>

#include "sim/summary/summary.hpp"

namespace netweave {

// The summary for people. It leaves out the lines that say nothing about this run.
std::string summary_table(const Summary& summary, std::size_t workloads);

}  // namespace netweave
