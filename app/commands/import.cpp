#include <filesystem>
#include <iostream>

#include "app/commands/command.hpp"
#include "core/display/log.hpp"
#include "core/format.hpp"
#include "core/io/yaml.hpp"
#include "core/system/output_file.hpp"
#include "core/text.hpp"
#include "tools/import/hpcc_scenario.hpp"

namespace netweave {
namespace {

namespace fs = std::filesystem;

// Files near the scenario move with it; for those further off, the scenario moves alone.
void shorten_paths(Config& node, const fs::path& folder) {
  for (Config& child : node.children) shorten_paths(child, folder);
  if (node.key != "path") return;
  const std::string relative = fs::path(node.text).lexically_relative(folder).string();
  if (!relative.empty() && !relative.starts_with("../../")) node.text = relative;
}

std::string as_comment(std::string line) {
  std::erase_if(line, [](char letter) { return static_cast<unsigned char>(letter) < ' '; });
  return "# " + line + "\n";
}

int import_experiment(const Arguments& arguments) {
  if (lower_case(arguments.operands[0]) != "hpcc") {
    throw InputError(
        fmt::format("'{}' cannot be imported, only 'hpcc'; a scenario names htsim's "
                    ".topo and .cm files directly, with 'format: htsim'",
                    arguments.operands[0]));
  }
  ImportedScenario imported = import_hpcc(arguments.operands[1]);
  const auto write = [&](std::ostream& out) {
    out << as_comment("From HPCC's ns-3: " + arguments.operands[1]);
    for (const std::string& line : imported.warnings) out << as_comment("warning: " + line);
    out << to_yaml(imported.scenario);
  };
  if (const auto output = arguments.value("output"); output && output != "-") {
    write_text_file(*output, [&](std::ostream& out) {
      shorten_paths(imported.scenario, fs::weakly_canonical(fs::absolute(*output)).parent_path());
      write(out);
    });
  } else {
    write(std::cout);
  }
  const Log log;
  for (const std::string& line : imported.warnings) log.warning(line);
  for (const std::string& line : imported.advice) log.info(line);
  return kExitSuccess;
}

}  // namespace

Command import_command() {
  return {.name = "import",
          .help = "Turn an experiment of HPCC's ns-3 into a scenario",
          .operands = "hpcc CONFIG.txt",
          .least_operands = 2,
          .most_operands = 2,
          .options = {{"output,o", "SCENARIO.yaml", "Write here, not to the standard output"}},
          .run = import_experiment};
}

}  // namespace netweave
