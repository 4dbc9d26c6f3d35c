#include "app/commands/bench_options.hpp"

#include <cctype>
#include <filesystem>

#include "app/commands/scenario_options.hpp"
#include "core/display/log.hpp"
#include "core/format.hpp"
#include "core/quantity.hpp"
#include "core/text.hpp"
#include "sim/scenario/presets.hpp"

namespace netweave {
namespace {

ScenarioSource source_named(const std::string& operand, Arguments arguments) {
  std::error_code absent;
  std::vector<std::string> names;
  for (const Preset& preset : presets()) {
    names.emplace_back(preset.name);
    if (preset.name == lower_case(operand) && !std::filesystem::is_regular_file(operand, absent))
      return ScenarioSource::from_text("extends: " + names.back(), arguments.values("set"));
  }
  const bool is_a_word = operand != "-" && operand.find_first_of("./:") == std::string::npos;
  if (is_a_word && !std::filesystem::exists(operand, absent))
    throw InputError(Location::in(operand), "is no file and no preset; " + suggest(operand, names));
  arguments.operands = {operand};
  return source_from(arguments);
}

}  // namespace

BenchScenario bench_scenario(const std::string& operand, const Arguments& arguments,
                             const std::string& kind) {
  BenchScenario scenario(source_named(operand, arguments), kind, operand, threads_from(arguments));
  if (const auto seed = arguments.value("seed")) scenario.set("seed", *seed, "--seed");
  return scenario;
}

std::vector<Option> bench_options(std::vector<Option> own) {
  const std::vector<Option> shared =
      scenario_options({threads_option(), {"json", "", "Print one JSON object"}});
  own.insert(own.end(), shared.begin(), shared.end());
  return own;
}

std::optional<Bytes> bench_size(const Arguments& arguments, const std::string& name) {
  return arguments.parsed(name, [](std::string_view text) {
    if (text.empty() || text.find_last_of("kKmMgG") != text.size() - 1) return parse_size(text);
    return parse_size(
        fmt::format("{}{:c}iB", text.substr(0, text.size() - 1), std::toupper(text.back())));
  });
}

int run_benchmark(int (*command)(const Arguments&), const Arguments& arguments) {
  try {
    return command(arguments);
  } catch (const UnfinishedRun& error) {
    Log().error(error.what());
    return kExitWorkLeft;
  }
}

}  // namespace netweave
