#pragma once

#include <memory>
#include <vector>

#include "workloads/jobs/graph.hpp"
#include "workloads/workload.hpp"

namespace netweave {

// A workload's own parameters, followed by those that `place_job` and `launch` read: hosts,
// placement, network, timeline and the collective library's.
std::vector<Parameter> with_communication_parameters(std::vector<Parameter> own);
// Those, and for a job that computes, jitter and stragglers.
std::vector<Parameter> with_job_parameters(std::vector<Parameter> own);

// Connects the groups and peers, attaches an executor to each rank's host, and notes the job's
// ranks and total_bytes. Throws an InputError for a job beyond the limits.
std::unique_ptr<Workload> launch(Job job, const Settings& settings, Network& network);

// The number that `key` holds or lists, as a rank; an InputError if the job has none so high.
Rank rank_in(const Settings& settings, std::string_view key, std::int64_t rank, const Job& job);

}  // namespace netweave
