#pragma once

#include <string>
#include <vector>

#include "core/recorder.hpp"
#include "core/results/run_observer.hpp"
#include "core/results/run_records.hpp"
#include "net/analysis/fabric_facts.hpp"
#include "net/analysis/latency_budget.hpp"
#include "net/circuits/circuit_rows.hpp"

namespace netweave {

// All that a run produces, apart from what streams to its RunObserver.
struct Results : RunRecords {
  std::string digest;
  FabricFacts fabric;
  std::vector<CircuitRow> circuits;
  LatencyBudget latency;
  RecordedOutputs outputs;  // that its models declare
};

}  // namespace netweave
