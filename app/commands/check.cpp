#include <algorithm>
#include <array>
#include <iostream>
#include <optional>

#include "app/commands/scenario_options.hpp"
#include "app/output/fabric_table.hpp"
#include "app/output/forecast_table.hpp"
#include "core/display/readable.hpp"
#include "core/io/yaml.hpp"
#include "core/system/output_file.hpp"
#include "net/circuits/circuit_table.hpp"
#include "sim/forecast/forecast_facts.hpp"
#include "sim/pipeline.hpp"
#include "sim/summary/fabric_summary.hpp"
#include "sim/summary/json.hpp"
#include "tools/export/graph_files.hpp"

namespace netweave {
namespace {

struct GraphFormat {
  const char* option;
  void (*write)(const Topology&, std::ostream&);
};
constexpr auto kGraphFormats =
    std::to_array<GraphFormat>({{"graphml", write_graphml}, {"dot", write_dot}});

void try_graph_files(const Arguments& arguments) {
  std::string earlier;
  for (const GraphFormat& format : kGraphFormats) {
    const auto path = arguments.value(format.option);
    if (!path) continue;
    const std::string destination = try_output(*path);
    if (destination == earlier) {
      throw InputError(Location::in(*path), "is named by both --graphml and --dot");
    }
    earlier = destination;
  }
}

void write_graph_files(const Arguments& arguments, const Topology& whole) {
  try_graph_files(arguments);  // the set-up has read more inputs
  std::optional<Topology> first_set;
  if (whole.circuits() != nullptr) first_set = as_first_set(whole);
  const Topology& topology = first_set ? *first_set : whole;
  for (const GraphFormat& format : kGraphFormats) {
    for (const std::string& path : arguments.values(format.option)) {
      write_text_file(path, [&](std::ostream& out) { format.write(topology, out); });
    }
  }
}

// The findings are comments, so that the whole is itself a scenario.
std::string check_text(const Settings& scenario, const Summary& facts, const Forecast& forecast) {
  std::string text = "# Network:\n" + align_columns(fabric_rows(facts), "#   ");
  text += "\n# Estimate:\n" + align_columns(forecast_rows(forecast), "#   ");
  text += "\n" + to_yaml(scenario.config());
  std::vector<std::vector<std::string>> derived;
  for (const auto& [path, value] : scenario.findings().derived) derived.push_back({path, value});
  if (!derived.empty()) text += "\n# Derived:\n" + align_columns(derived, "#   ");
  if (const auto latency = latency_rows(facts); !latency.empty()) {
    text += "\n# Latency of a lone packet on the longest route:\n" + align_columns(latency, "#   ");
  }
  for (std::string warning : scenario.findings().warnings) {
    std::ranges::replace(warning, '\n', ' ');
    text += "\n# warning: " + warning + "\n";
  }
  return text;
}

int check(const Arguments& arguments) {
  const Settings scenario = scenario_from(arguments);
  try_graph_files(arguments);  // before a set-up that may be long
  const RunPipeline pipeline(scenario, RunPipeline::Clock::now(), {}, 0);
  const Simulation& simulation = pipeline.simulation();
  write_graph_files(arguments, simulation.topology());
  Summary facts;
  add_fabric_facts(simulation.fabric_facts(), facts);
  add_latency_budget(simulation.latency_budget(), facts);
  const Forecast forecast = forecast_of(simulation);
  add_forecast(forecast, facts);
  std::cout << (arguments.has("json") ? check_json(scenario, facts)
                                      : check_text(scenario, facts, forecast));
  return kExitSuccess;
}

}  // namespace

Command check_command() {
  return {.name = "check",
          .help = "Validate a scenario, estimate its run, and print it resolved with any warnings",
          .operands = "SCENARIO",
          .least_operands = 1,
          .most_operands = 1,
          .options = scenario_options({
              {"json", "", "Print one JSON object"},
              {"graphml", "FILE", "Also write the fabric as GraphML, which a scenario can read"},
              {"dot", "FILE", "Also write the fabric for Graphviz"},
          }),
          .run = check};
}

}  // namespace netweave
