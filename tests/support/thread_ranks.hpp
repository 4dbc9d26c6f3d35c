#pragma once

#include <functional>

#include "core/ranks/ranks.hpp"

namespace netweave::test {

// Runs `run` once for each of so many ranks, which are threads of this process. It throws the error
// of the first rank that has one. `run` must not use Catch's macros.
void run_on_ranks(int count, const std::function<void(const Ranks&)>& run);

}  // namespace netweave::test
