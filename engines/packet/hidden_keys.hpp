#pragma once

#include "core/results/run_records.hpp"
#include "engines/packet/world.hpp"

// Keys whose lack of effect shows only in the whole of a scenario, and not to the model that reads
// them.
namespace netweave {

// Tells the settings of each, before they are asked for their idle keys.
void explain_hidden_keys(const World& world);

// Of faults that were over before the traffic began, or began after it ended.
void warn_of_idle_faults(const World& world, RunRecords& results);

}  // namespace netweave
