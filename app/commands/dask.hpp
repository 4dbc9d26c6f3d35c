#pragma once

#include <string>
#include <vector>

#include "app/commands/command.hpp"
#include "core/display/log.hpp"

// Runs a sweep's shards on Dask workers, which must see the same files and program as this machine.
// Each function that returns an exit code has logged the cause of any failure.
namespace netweave {

// Whether the options ask for it.
bool uses_dask(const Arguments& arguments);

// Refuses missing packages and bad options before anything is written.
int check_dask(const std::string& command, const Arguments& arguments, const Log& log);

struct DaskShards {
  std::vector<std::string> line;  // the command line of a worker, without its --shard
  std::string input;              // for its standard input
  std::vector<bool> is_to_do;     // for each of the sweep's runs
};

int run_on_dask(const std::string& command, const Arguments& arguments, const DaskShards& shards,
                const Log& log);

}  // namespace netweave
