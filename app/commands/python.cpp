#include "app/commands/python.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <optional>
#include <system_error>

#include "app/installation.hpp"
#include "core/error.hpp"
#include "core/system/loaded_files.hpp"
#include "core/text.hpp"

namespace netweave {
namespace {

struct PythonRoute {
  std::string_view command;
  std::string_view module;                     // a key of MODULES in scripts/netweave/cli.py
  std::string_view help = {};                  // of a whole command
  std::vector<std::string_view> endings = {};  // of the files of the export format `module`
  std::vector<std::string_view> options = {};  // of which any one asks for `module`
};

std::vector<PythonRoute> routes() {
  return {
      {.command = "sweep", .module = "cluster", .options = {"--scheduler", "--jobqueue"}},
      {.command = "tune",
       .module = "tune",
       .help = "Search a scenario's parameters for the best values"},
      {.command = "export", .module = "parquet", .endings = {".parquet"}},
      {.command = "export", .module = "perfetto", .endings = {".pftrace", ".perfetto-trace"}},
      {.command = "report",
       .module = "report",
       .help = "Draw a run, two runs or a sweep as an HTML page, or as PDF or SVG"},
      {.command = "study", .module = "study", .help = "Run a study's cases and draw its figure"},
  };
}

// In lower case, from `--name VALUE`, `--name=VALUE`, `-n VALUE` or `-nVALUE`.
std::optional<std::string> value_of(std::string_view option,
                                    const std::vector<std::string>& words) {
  const std::string joined = std::string(option) + (option.starts_with("--") ? "=" : "");
  for (std::size_t i = 0; i < words.size() && words[i] != "--"; ++i) {
    if (words[i] == option) return i + 1 < words.size() ? lower_case(words[i + 1]) : "";
    if (words[i].starts_with(joined)) return lower_case(words[i].substr(joined.size()));
  }
  return std::nullopt;
}

bool takes(const PythonRoute& route, const std::vector<std::string>& words) {
  if (route.command != words.front()) return false;
  if (!route.help.empty()) return true;
  for (const std::string_view option : route.options) {
    if (value_of(option, words)) return true;
  }
  if (const auto format = value_of("--format", words)) return format == route.module;
  const std::string output =
      value_of("--output", words).value_or(value_of("-o", words).value_or(""));
  bool matches = false;
  for (const std::string_view ending : route.endings) matches |= output.ends_with(ending);
  return matches;
}

std::string interpreter() {
  if (const char* named = std::getenv("NETWEAVE_PYTHON")) return named;
  const std::string checkouts = shipped_folder("venv");
  return checkouts.empty() ? "python3" : checkouts + "/bin/python3";
}

// The package that came with this program goes first, and the working directory is not searched.
constexpr const char* kStart = R"(import importlib.util, sys
sys.path = [folder for folder in (sys.argv.pop(1), *sys.path) if folder]
if sys.version_info < (3, 10) or not importlib.util.find_spec("netweave"):
    print("error: this needs Python 3.10 or later with the package netweave; set NETWEAVE_PYTHON"
          " to such a one in place of", sys.executable, file=sys.stderr)
    sys.exit(2)
from netweave.cli import serve
serve())";

[[noreturn]] void become_python(std::string_view module, const std::vector<std::string>& words) {
  std::vector<std::string> line{interpreter(), "-c", kStart, shipped_folder("python"),
                                std::string(module)};
  line.insert(line.end(), words.begin(), words.end());
  std::vector<char*> pointers;
  pointers.reserve(line.size() + 1);
  for (std::string& word : line) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  ::setenv("NETWEAVE", program_path().c_str(), 1);
  ::execvp(pointers[0], pointers.data());
  throw InputError("this 'netweave " + words.front() + "' needs Python, and " + line[0] +
                   " cannot be started: " + std::generic_category().message(errno) +
                   "; install it, or set NETWEAVE_PYTHON to its path");
}

}  // namespace

std::vector<Command> python_commands() {
  std::vector<Command> commands;
  for (const PythonRoute& route : routes()) {
    if (route.help.empty()) continue;
    Command& command = commands.emplace_back();
    command.name = route.command;
    command.help = route.help;
  }
  return commands;
}

void hand_over_if_python(const std::vector<std::string>& words) {
  for (const PythonRoute& route : routes()) {
    if (takes(route, words)) become_python(route.module, words);
  }
}

}  // namespace netweave
