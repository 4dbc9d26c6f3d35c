#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/ids.hpp"
#include "core/settings.hpp"

// The choice of circuits. Optical circuit switches join *blocks*, which are pods, racks or cubes.
namespace netweave {

// A full-duplex circuit between two blocks. It takes an optical port of each.
struct Circuit {
  std::uint32_t one = 0;
  std::uint32_t other = 0;
  // The port at both ends; by default any that is free. On a torus it is the dimension, and the
  // circuit joins the upper face of `one` to the lower face of `other`, which may be the same cube.
  std::uint32_t port = kNoId;
};

// All circuits from some time on. One that the setting before also has stays lit, and the others
// are dark at first.
struct CircuitSetting {
  Time at = 0;
  std::vector<Circuit> circuits = {};
};

struct CircuitSchedule {
  std::vector<CircuitSetting> settings = {};  // in order of time, the first at 0
  // With a period the settings repeat, and packets wait for their circuit to come round. Without
  // one, routes follow each setting.
  Time period = 0;
};

// What is expected from some time on.
struct TrafficPhase {
  struct Job {
    std::string name;
    std::vector<std::uint32_t> blocks;  // that it has hosts in, ascending
  };

  Time at = 0;
  std::vector<std::vector<double>> bytes = {};  // from each block to each other
  std::vector<Job> jobs = {};
  std::vector<std::string> ended = {};  // workloads that are assumed to be over by now
};

// What a model may join.
struct CircuitSite {
  std::uint32_t blocks = 0;
  std::uint32_t ports = 0;  // of a block; of a pod, those of each spine, as all are joined alike
  std::vector<std::int64_t> cube = {};  // routers along each dimension; empty unless it is a torus
  Time dark = 0;
  // The first is at 0. Finding them sets up the workloads once more, so call it only if needed.
  std::function<std::vector<TrafficPhase>()> phases = {};
};

// For the category "circuits".
using CircuitsMaker = CircuitSchedule (*)(const Settings&, const CircuitSite&);

}  // namespace netweave
