#include "app/program.hpp"

#include <iostream>
#include <new>

#include "app/commands/benchmarks.hpp"
#include "app/commands/command.hpp"
#include "app/commands/internal.hpp"
#include "app/commands/python.hpp"
#include "core/display/log.hpp"
#include "core/display/readable.hpp"
#include "core/error.hpp"
#include "core/format.hpp"
#include "core/io/file_guard.hpp"
#include "core/system/process.hpp"
#include "sim/version.hpp"

namespace netweave {
namespace {

std::string overview(const std::vector<Command>& commands) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(commands.size());
  for (const Command& command : commands) rows.push_back({command.name, command.help});
  return fmt::format(
      "netweave, a packet-level simulator for AI cluster networks\n\n"
      "Usage: netweave COMMAND [OPTION]...\n       netweave --help | --version\n\n"
      "Commands:\n{}\n'netweave COMMAND --help' describes a command.\n",
      align_columns(rows));
}

int dispatch(const std::vector<std::string>& words) {
  std::vector<Command> commands{run_command(),      check_command(),      sweep_command(),
                                list_command(),     import_command(),     export_command(),
                                diagnose_command(), nccl_tests_command(), perftest_command()};
  for (Command& command : python_commands()) commands.push_back(std::move(command));
  if (words.empty()) {
    std::cerr << overview(commands);
    return kExitBadInput;
  }
  const std::string& name = words.front();
  if (name == "--help" || name == "-h" || name == "help") {
    std::cout << overview(commands);
    return kExitSuccess;
  }
  if (name == "--version") {
    std::cout << "netweave " << version() << '\n';
    return kExitSuccess;
  }
  if (name == "internal") return answer_python({words.begin() + 1, words.end()});
  hand_over_if_python(words);
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (command.name == name) return execute(command, {words.begin() + 1, words.end()});
    names.push_back(command.name);
  }
  throw InputError(fmt::format("'{}' is not a command; {}", name, suggest(name, names)));
}

}  // namespace

int run_program(int argc, const char* const* argv) {
  exit_on_signals();
  try {
    const FileGuard guard;
    const int code = dispatch({argv + std::min(argc, 1), argv + argc});
    if (!std::cout.flush()) throw InputError("the standard output cannot be written");
    return code;
  } catch (const InputError& error) {
    Log().error(error.what());
    return kExitBadInput;
  } catch (const std::bad_alloc&) {
    Log().error("out of memory");
  } catch (const std::exception& error) {
    Log().error(fmt::format("internal error, which is netweave's fault: {}", error.what()));
  }
  return kExitInternalError;
}

}  // namespace netweave
