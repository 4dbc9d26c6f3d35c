#pragma once

#include <string>
#include <vector>

#include "app/commands/command.hpp"
#include "core/display/log.hpp"

namespace netweave {

// The part of a command that needs Python's libraries.
struct PythonTask {
  std::string command;              // as the user typed it, for messages
  std::string module;               // of the package; its `main` gets the arguments
  std::vector<std::string> extras;  // of pyproject.toml, where "" is the package's own needs
};

// Does the task in a child process, and answers its requests. Returns the exit code for the
// command, having logged the cause of any failure. From here on, signals only leave a mark.
int run_python(const PythonTask& task, Arguments arguments, const Log& log);

}  // namespace netweave
