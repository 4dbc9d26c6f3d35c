#pragma once

#include "net/topologies/blueprint.hpp"

namespace netweave {

// Carries out the faults of kind `swapped_cables`, which change the fabric before it is built.
void swap_cables(Blueprint& plan, const std::vector<Settings>& faults);

}  // namespace netweave
