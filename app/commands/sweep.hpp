#pragma once

#include <functional>
#include <string>

#include "app/commands/command.hpp"
#include "app/output/sweep_report.hpp"

namespace netweave::sweep {

// What a command has the sweep machinery run, and where that command steps in.
struct Experiment {
  std::string command;
  std::string folder_option;  // the one of that command which names the folder
  ScenarioSource source;
  Design design;
  // The absolute path and the text of the file that describes the runs.
  std::string file;
  std::string text;
  std::string variant = {};  // tells apart experiments of one file, beside any --set

  // Called once all points are checked, and before anything is written.
  std::function<void()> before_writing = {};
  // Called now and then while this process has runs under way. Throwing ends them.
  std::function<void(const Plan&)> on_results = {};
  // Takes the place of the sweep's own report and exit code, wherever runs were to be done.
  std::function<int(const Plan&, const SweepReport&)> conclude = {};
};

// Checks the points, does the missing runs where `arguments` say, and renews the folder's summary.
// Returns the exit code.
int run_experiment(const Arguments& arguments, Folder& folder, Experiment experiment);

}  // namespace netweave::sweep
