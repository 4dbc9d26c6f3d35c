#include "app/commands/dask.hpp"

#include <algorithm>
#include <set>

#include "app/commands/python.hpp"
#include "core/format.hpp"
#include "core/system/process.hpp"

namespace netweave {
namespace {

// A task starts the program and reads the plan, so a vast sweep gives each task several runs.
constexpr std::size_t kMostTasks = 1024;

PythonTask dask_task(const std::string& command, const Arguments& arguments) {
  return {command, "cluster", {arguments.has("jobqueue") ? "jobqueue" : "dask"}};
}

Arguments dask_options(const Arguments& arguments) {
  Arguments own;
  for (const char* name : {"scheduler", "jobqueue", "jobqueue-option"})
    own.options[name] = arguments.values(name);
  own.options["jobs"] = {std::to_string(arguments.integer("jobs", 1, INT32_MAX).value_or(1))};
  return own;
}

}  // namespace

bool uses_dask(const Arguments& arguments) {
  return arguments.has("scheduler") || arguments.has("jobqueue");
}

int check_dask(const std::string& command, const Arguments& arguments, const Log& log) {
  const int code = run_python(dask_task(command, arguments), dask_options(arguments), log);
  exit_on_signals();
  return code;
}

int run_on_dask(const std::string& command, const Arguments& arguments, const DaskShards& shards,
                const Log& log) {
  const std::size_t count = std::min(shards.is_to_do.size(), kMostTasks);
  std::set<std::size_t> wanted;
  for (std::size_t place = 0; place < shards.is_to_do.size(); ++place) {
    if (shards.is_to_do[place]) wanted.insert(place % count);
  }
  if (wanted.empty()) return kExitSuccess;
  Arguments work = dask_options(arguments);
  work.operands = shards.line;
  work.options["stdin"] = {shards.input};
  for (const std::size_t index : wanted)
    work.options["shard"].push_back(fmt::format("--shard={}/{}", index, count));
  return run_python(dask_task(command, arguments), work, log);
}

}  // namespace netweave
