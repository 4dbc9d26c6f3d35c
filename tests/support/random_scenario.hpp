#pragma once

#include <cstdint>
#include <string>

namespace netweave::test {

struct RandomScenario {
  std::string yaml;
  bool is_lossless = false;  // healthy, with flow control
};

// A small scenario that must complete, with its models drawn from the registry.
RandomScenario random_scenario(std::uint64_t seed);
// 60, or NETWEAVE_RANDOM_SCENARIOS for a longer search.
std::uint64_t random_scenario_count();

}  // namespace netweave::test
