#pragma once

#include <string>
#include <vector>

#include "sim/summary/summary.hpp"

// Rows for align_columns(), from the summary's keys under `fabric`, `cost` and `latency`.
namespace netweave {

std::vector<std::vector<std::string>> fabric_rows(const Summary& summary);
// Returns no rows if no route joins two hosts.
std::vector<std::vector<std::string>> latency_rows(const Summary& summary);

}  // namespace netweave
