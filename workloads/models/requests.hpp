#pragma once

#include <span>
#include <vector>

#include "core/settings.hpp"
#include "workloads/jobs/graph.hpp"

namespace netweave {

struct InferenceRequest {
  Time arrival = 0;
  std::int64_t prompt = 0;  // tokens
  std::int64_t output = 0;
};

// Every rank of the request's instance marks each of these.
enum class Milestone : std::uint8_t { prefilled, cached, decoding, finished };
Task mark_of(std::size_t request, Milestone milestone);

// A workload's own parameters, followed by those that `draw_requests` reads.
std::vector<Parameter> with_request_parameters(std::vector<Parameter> own);
// In order of arrival; the first comes at time zero.
std::vector<InferenceRequest> draw_requests(const Settings& settings, std::uint64_t seed);

// The metrics of report_requests.
std::vector<Output> request_outputs();
// Adds the table of requests and their latencies. An instance has that many ranks.
void report_requests(const std::vector<InferenceRequest>& requests, std::int64_t prefill_ranks,
                     std::int64_t decode_ranks, std::span<const MarkTime> marks,
                     WorkloadReport& report);

}  // namespace netweave
