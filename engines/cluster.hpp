#pragma once

#include <memory>
#include <string>
#include <vector>

#include "net/fabric_plan.hpp"
#include "net/faults/fault.hpp"
#include "workloads/workload.hpp"

namespace netweave {

struct WorkloadEntry {
  std::string name;
  Settings settings;
  std::unique_ptr<Workload> workload = {};  // null while it is being made
};

// What a scenario describes, whichever engines run it.
struct Cluster {
  // Reads the fabric and names the workloads, but makes none of them.
  explicit Cluster(const Settings& settings);

  Settings scenario;
  FabricPlan plan;
  std::vector<WorkloadEntry> workloads;
  std::vector<bool> is_taken;  // by node: whether a job has been placed on it
  FaultPlan faults;            // known once the workloads are made
};

}  // namespace netweave
