#pragma once

#include "engines/packet/run.hpp"

namespace netweave {

// For a run that stalled, deadlocked or failed: why, and who was left waiting for whom.
std::vector<std::string> diagnose_ending(const World& world, const Ending& ending,
                                         const Results& results);
// What a user should know before trusting the numbers.
std::vector<std::string> run_warnings(const World& world, const Results& results);

}  // namespace netweave
