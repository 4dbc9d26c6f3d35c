#pragma once

#include "core/ranks/ranks.hpp"

namespace netweave {

// The usable cores, divided among the ranks that the launcher has left to share them. It makes an
// exchange.
int cores_of_rank(const Ranks& ranks);

}  // namespace netweave
