#pragma once

#include "core/config.hpp"

// A workload's `nccl`, `gpu` and `transport` are each one more layer over the scenario's, and so is
// each of `switch.tiers` over `switch`.
namespace netweave {

// Makes each such section whole.
void inherit(Config& scenario);

// The reverse: leaves in each only what differs from the section that it inherits.
void remove_inherited(Config& scenario);

}  // namespace netweave
