#pragma once

#include <vector>

#include "engines/packet/probes.hpp"
#include "engines/packet/workload_set.hpp"
#include "net/fabric.hpp"
#include "transport/host.hpp"

namespace netweave {

// Everything that a scenario describes, built and wired together.
struct World {
  explicit World(const Settings& settings);

  // The hosts' figures together; `last_progress` is the latest of them.
  [[nodiscard]] Host::Progress progress() const;
  [[nodiscard]] bool has_work_left() const;
  // The time of the last thing that happened, apart from timers that came to nothing.
  [[nodiscard]] Time last_activity(const Kernel& kernel) const;

  Settings scenario;
  FabricPlan plan;
  WorkloadSet traffic;
  FaultPlan faults;
  std::vector<Host*> hosts;
  Fabric fabric;
  Probes probes;
  Time stall_horizon = 0;
};

}  // namespace netweave
