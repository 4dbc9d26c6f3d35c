#pragma once

#include <cstdint>
#include <string>

namespace netweave::test {

struct RandomScenario {
  std::string yaml;
  bool has_flow_control = false;
  // What its faults may excuse.
  bool loses_packets = false;
  bool has_stuck_receiver = false;  // for good
  bool leaves_its_routes = false;   // for shortest paths, on which a lossless fabric may deadlock
};

// A tiny scenario with its models drawn from the registry. A few are meant to be refused.
RandomScenario random_scenario(std::uint64_t seed);
// Few draws reduce in the network, so this adds two jobs that do, and a link that fails under them.
RandomScenario with_trees(RandomScenario scenario, std::uint64_t seed);

struct Seeds {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
};
// A quick sample, or what NETWEAVE_RANDOM_SCENARIOS says: COUNT, or COUNT@FIRST.
Seeds random_scenario_seeds(std::uint64_t sample = 150);

}  // namespace netweave::test
