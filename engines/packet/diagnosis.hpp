#pragma once

#include <string>
#include <vector>

#include "core/results/run_records.hpp"
#include "engines/packet/world.hpp"

namespace netweave {

// Says why work was left: the pause cycle, the failed or stuck flows, and who waits for whom.
void add_diagnosis(const World& world, RunRecords& results);
// Returns warnings about the run, which apply even if it completed.
std::vector<std::string> run_warnings(const World& world, const RunRecords& results);

}  // namespace netweave
