#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/results/workload_records.hpp"
#include "sim/simulation.hpp"
#include "workloads/gpu_memory.hpp"

namespace netweave {

// What a run is likely to find and to cost, worked out without running it.
struct Forecast {
  struct Traffic {
    struct Tier {
      std::string name;
      double bytes = 0;  // on the wire, summed over its links in both directions
    };

    std::array<double, kParallelismNames.size()> by_parallelism = {};  // user data
    std::vector<Tier> by_tier = {};                                    // from the hosts up
  };
  struct OfWorkload {
    std::string name;
    bool is_job = false;
    std::optional<double> step = {};  // the mean, in picoseconds, alone on the fabric
    std::optional<GpuMemory> memory = {};
    Traffic traffic = {};
  };

  std::vector<OfWorkload> workloads;
  Traffic traffic;
  // On one thread, up to `stop.time`. The flow engine has none for keys that it refuses.
  double packet_seconds = 0;
  std::optional<double> flow_seconds;
};

// The simulation must not have run.
Forecast forecast_of(const Simulation& simulation);

}  // namespace netweave
