#pragma once

#include "core/registry.hpp"
#include "sim/summary/summary.hpp"

// The summary's entries for the outputs that sections and models declare.
namespace netweave {

// Adds every section's counters, and the counters and series of the run's models.
void add_declared_outputs(const RecordedOutputs& recorded, Summary& summary);
// Returns an entry without a value for a metric of that kind of workload.
Summary::Entry describe_metric(std::string_view kind, const std::string& name);
// Returns entries without values for the counters and series of all registered models.
Summary blank_model_outputs();
// Every key that a run with so many workloads can have, apart from the workloads' own metrics.
Summary blank_summary(std::size_t workloads);

}  // namespace netweave
