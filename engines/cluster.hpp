#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/ranks/split.hpp"
#include "net/fabric_plan.hpp"
#include "net/faults/fault.hpp"
#include "workloads/workload.hpp"

namespace netweave {

struct WorkloadEntry {
  std::string name;
  Settings settings;
  std::unique_ptr<Workload> workload = {};  // null while it is being made
};

// How a job's baseline, or a draft, differs from the scenario.
struct Variant {
  // The other workloads are still set up, so that paths and buffers stay the same, but never start.
  std::optional<std::uint32_t> only_workload = {};
  bool is_scale_out_free = false;  // which only the flow engine can model
  bool is_draft = false;           // it never runs, and so has no faults; see ExpectedTraffic
};

// What a scenario describes, whichever engines run it.
struct Cluster {
  // Reads the fabric and names the workloads, but makes none of them.
  explicit Cluster(const Settings& settings, const Variant& differences = {},
                   const ExpectedTraffic& traffic = {});

  Settings scenario;
  Variant variant;
  FabricPlan plan;
  std::vector<WorkloadEntry> workloads;
  std::vector<bool> is_taken;            // by node: whether a job has been placed on it
  std::map<HostId, HostId> nic_lenders;  // for the GPUs whose own NICs are never up
  FaultPlan faults;                      // known once the workloads are made
  Split split;      // has the MPI ranks before the workloads are made, and their nodes after that
  int threads = 1;  // for setting up, and for gathering the results
};

}  // namespace netweave
