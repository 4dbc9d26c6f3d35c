#include "app/commands/sweep_options.hpp"

#include "core/format.hpp"
#include "core/text.hpp"

namespace netweave {
namespace {

void refuse_together(const Arguments& arguments, const std::vector<std::string>& names) {
  std::vector<std::string> given;
  for (const std::string& name : names) {
    if (arguments.has(name)) given.push_back("--" + name);
  }
  if (given.size() > 1) throw InputError(join(given, " and ") + " do not go together");
}

}  // namespace

std::vector<Option> with_run_options(std::vector<Option> own) {
  own.insert(own.end(),
             {{"jobs,j", "N", "Runs at a time; by default as many as fill the cores"},
              {"threads", "N", "Threads of each run; 1 by default"},
              {"timeout", "TIME", "End a run after this much wall time, as 600s"},
              {"memory-limit", "SIZE", "End a run that holds more memory, as 4GiB"},
              {"log-level", "LEVEL", "info (the default, with progress), warning or error"}});
  return own;
}

std::vector<Option> with_cluster_options(std::vector<Option> own) {
  own = with_run_options(std::move(own));
  own.insert(
      own.end(),
      {{"dry-run", "", "Check and list the runs, and write nothing"},
       {"shard", "I/N", "Do every Nth run from the Ith; I counts from 0 or from 1"},
       {"slurm", "TASKS", "Run nothing, but write a Slurm job array of this many shards"},
       {"scheduler", "ADDRESS", "Run on the workers of this Dask scheduler, as tcp://head:8786"},
       {"jobqueue", "SYSTEM", "Run on Dask workers in -j batch jobs of slurm or pbs; 1 by default"},
       {"jobqueue-option", "KEY=VALUE",
        "An argument of dask-jobqueue's cluster, as interface=ib0; may be repeated", true},
       {"collect", "", "Run nothing, but renew the summary"},
       {"no-collect", "", "Run, but leave the summary to a later call"}});
  return own;
}

void check_cluster_options(const Arguments& arguments) {
  refuse_together(arguments, {"dry-run", "collect", "plan", "slurm", "scheduler", "jobqueue"});
  refuse_together(arguments, {"no-collect", "collect", "plan", "slurm", "scheduler", "jobqueue"});
  refuse_together(arguments, {"shard", "slurm", "trials", "scheduler", "jobqueue"});
  if (arguments.has("slurm") && arguments.operands[0] == "-")
    throw InputError("--slurm needs the scenario in a file, for the tasks to read");
  if (arguments.has("jobqueue-option") && !arguments.has("jobqueue"))
    throw InputError("--jobqueue-option needs --jobqueue");
  if (arguments.has("scheduler") && arguments.has("jobs"))
    throw InputError("-j does not go with --scheduler, which has its own workers");
}

std::vector<std::string> option_words(const Arguments& arguments,
                                      const std::vector<std::string>& names) {
  std::vector<std::string> words;
  for (const std::string& name : names) {
    if (arguments.has(name) && arguments.values(name).empty()) words.push_back("--" + name);
    for (const std::string& value : arguments.values(name)) {
      words.push_back(fmt::format("--{}={}", name, value));
    }
  }
  return words;
}

std::string operand_word(const std::string& operand) {
  return operand.size() > 1 && operand[0] == '-' ? "./" + operand : operand;
}

}  // namespace netweave
