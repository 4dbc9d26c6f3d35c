#pragma once

#include <optional>

#include "core/messaging.hpp"
#include "core/settings.hpp"
#include "workloads/jobs/graph.hpp"

// Each reads the workload's `path`, notes its totals, and places the job.
namespace netweave {

// Of any trace; past it, the file is taken to be damaged.
inline constexpr std::int64_t kMostTraceRanks = 1'000'000;
inline constexpr std::int64_t kMostTraceNodes = 100'000'000;

Job read_aicb(const Settings& settings, Network& network);
Job read_chakra(const Settings& settings, Network& network);
Job read_goal(const Settings& settings, Network& network);

// The hosts of a trace that is for `ranks` ranks or, where it does not say, the workload's `ranks`.
std::vector<HostId> place_trace(std::optional<std::int64_t> ranks, const Settings& settings,
                                Network& network);
// Whether an all-gather's size in the file is one rank's piece. `usually` is the format's answer.
bool gathers_count_shards(const Settings& settings, bool usually);
// The size of `ranks` such pieces. Throws a ValueError beyond the limit.
Bytes whole_of(Bytes shard, std::int64_t ranks);

}  // namespace netweave
