#include <algorithm>
#include <iostream>

#include "app/commands/scenario_options.hpp"
#include "app/expectations.hpp"
#include "app/output/json.hpp"
#include "app/output/readable.hpp"
#include "app/simulation.hpp"
#include "core/io/yaml.hpp"

namespace netweave {
namespace {

// The findings are comments, so that the whole is itself a scenario.
std::string check_text(const Settings& scenario) {
  std::string text = to_yaml(scenario.config());
  std::vector<std::vector<std::string>> derived;
  for (const auto& [path, value] : scenario.findings().derived) derived.push_back({path, value});
  if (!derived.empty()) text += "\n# Derived:\n" + align_columns(derived, "#   ");
  for (std::string warning : scenario.findings().warnings) {
    std::ranges::replace(warning, '\n', ' ');
    text += "\n# warning: " + warning + "\n";
  }
  return text;
}

int check(const Arguments& arguments) {
  const Settings scenario = scenario_from(arguments);
  const Expectations expectations(scenario);
  const Simulation simulation(scenario);
  std::cout << (arguments.has("json") ? check_json(scenario) : check_text(scenario));
  return kExitSuccess;
}

}  // namespace

Command check_command() {
  return {.name = "check",
          .help = "Validate a scenario, and print it resolved with derived facts and warnings",
          .operands = "SCENARIO",
          .least_operands = 1,
          .most_operands = 1,
          .options = scenario_options({{"json", "", "Print one JSON object"}}),
          .run = check};
}

}  // namespace netweave
