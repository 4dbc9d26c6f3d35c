#pragma once

#include <functional>

#include "core/display/log.hpp"
#include "core/ranks/ranks.hpp"
#include "core/settings.hpp"

// What `run --mpi` adds to a run.
namespace netweave {

// Starts MPI, and calls `run` on every rank. The first rank returns its exit code, or throws the
// error of whichever rank had one. The others return 0, so that the launcher passes that code on.
int run_on_mpi_ranks(const std::function<int(const Ranks&)>& run);

// Throws an InputError unless all ranks have the same program, plug-ins, scenario and input files.
void check_ranks_agree(const Settings& scenario, const Ranks& ranks);

// A launcher sends a signal to the other ranks when one has died, and kills them soon after. From
// here on the first rank gives the run up in between, so that it leaves no unfinished file.
void give_up_on_dead_ranks(const Ranks& ranks);

// Logs each rank's work, bytes and memory for debugging. All ranks call it after the run.
void log_rank_costs(const Ranks& ranks, const Log& log);

}  // namespace netweave
