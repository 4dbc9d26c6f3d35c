#pragma once

#include "engines/packet/run.hpp"

namespace netweave {

// Reads the results off a world whose run has ended.
Results collect_results(const World& world, const Ending& ending, const Reuse* reuse = nullptr);

}  // namespace netweave
