#pragma once

#include "core/config.hpp"

// A workload's `nccl`, `gpu` and `transport` are each one more layer over the scenario's, and so is
// each of `switch.tiers` over `switch`.
namespace netweave {

// Completes each such section with the values that it inherits.
void inherit(Config& scenario);

// Undoes inherit(): each section keeps only what differs from the one that it inherits.
void remove_inherited(Config& scenario);

}  // namespace netweave
