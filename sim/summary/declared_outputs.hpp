#pragma once

#include "core/registry.hpp"
#include "sim/summary/summary.hpp"

// The summary's entries for the outputs that sections and models declare.
namespace netweave {

// Every section's counters, and the counters and series of the run's models.
void add_declared_outputs(const RecordedOutputs& recorded, Summary& summary);
// An entry with no value, for a metric of a workload of that kind.
Summary::Entry describe_metric(std::string_view kind, const std::string& name);
// Entries with no values, for the counters and series of all registered models.
Summary blank_model_outputs();

}  // namespace netweave
