#pragma once

#include <string>

#include "sim/summary/summary.hpp"

namespace netweave {

// Formats the summary for people to read, without the lines that say nothing about this run.
std::string summary_table(const Summary& summary, std::size_t workloads);

}  // namespace netweave
