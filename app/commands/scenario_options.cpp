#include "app/commands/scenario_options.hpp"

#include <limits>

#include "app/scenario.hpp"

namespace netweave {

std::vector<Option> scenario_options(const std::vector<Option>& own) {
  std::vector<Option> options{
      {"set", "KEY=VALUE", "Change a key, as workloads.0.size=4MiB; may be repeated", true},
      {"seed", "N", "Use this seed in place of the scenario's"}};
  options.insert(options.end(), own.begin(), own.end());
  return options;
}

Settings scenario_from(const Arguments& arguments) {
  std::vector<std::string> overrides = arguments.values("set");
  if (const auto seed = arguments.integer("seed", 0, std::numeric_limits<std::int64_t>::max())) {
    overrides.push_back("seed=" + std::to_string(*seed));
  }
  return load_scenario(arguments.operands.at(0), overrides);
}

}  // namespace netweave
