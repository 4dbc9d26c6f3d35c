#pragma once

#include "core/results/run_records.hpp"
#include "engines/packet/world.hpp"

// Some keys have no effect for reasons that show only in the whole scenario, and not to the model
// that reads them.
namespace netweave {

// Records in the settings why each such key has no effect. It must run before warn_of_idle_keys().
void explain_hidden_keys(const World& world);

// Warns of faults that were over before the traffic began, or began after the run ended.
void warn_of_idle_faults(const World& world, RunRecords& results);

}  // namespace netweave
