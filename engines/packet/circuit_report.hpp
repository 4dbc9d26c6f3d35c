#pragma once

#include <string>
#include <vector>

#include "engines/packet/world.hpp"

// What a run tells of circuits that change.
namespace netweave {

// Names the first unfinished flow whose hosts the last circuits do not join.
void diagnose_circuits(const World& world, RunRecords& results);

void warn_of_circuits(const World& world, const RunRecords& results,
                      std::vector<std::string>& warnings);

}  // namespace netweave
