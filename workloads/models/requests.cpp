#include "workloads/models/requests.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/random.hpp"
#include "workloads/models/statistics.hpp"

namespace netweave {
namespace {

constexpr std::size_t kMilestones = 4;

using MilestoneTimes = std::array<std::vector<Time>, kMilestones>;

// When the last rank got there, or kNever.
MilestoneTimes times_of(std::size_t requests, std::int64_t prefill_ranks, std::int64_t decode_ranks,
                        std::span<const MarkTime> marks) {
  MilestoneTimes times;
  times.fill(std::vector<Time>(requests, kNever));
  std::vector<std::int64_t> seen(requests * kMilestones);
  std::vector<Time> latest(seen.size());
  for (const MarkTime& mark : marks) {
    const std::size_t milestone = mark.number % kMilestones;
    latest[mark.number] = std::max(latest[mark.number], mark.time);
    if (++seen[mark.number] == (milestone == 0 ? prefill_ranks : decode_ranks)) {
      times[milestone][mark.number / kMilestones] = latest[mark.number];
    }
  }
  return times;
}

}  // namespace

Task mark_of(std::size_t request, Milestone milestone) {
  return Task::mark(
      static_cast<std::uint32_t>((request * kMilestones) + static_cast<std::size_t>(milestone)));
}

std::vector<Parameter> with_request_parameters(std::vector<Parameter> own) {
  own.insert(own.end(),
             {
                 {"requests", Type::integer, "16", "How many arrive", "1..1000000"},
                 {"interval", Type::time, "100ms", "The mean gap between them", "0..1000s"},
                 {"arrivals", Type::choice, "poisson", "Random or equal gaps", "poisson regular"},
                 {"prompt", Type::integer, "2048", "Mean tokens of a prompt", "1..100000000"},
                 {"output", Type::integer, "64", "Mean tokens of an answer", "2..1000000"},
                 {"length_spread", Type::number, "0",
                  "Lengths are uniform within this share of their means", "0..1"},
             });
  return own;
}

std::vector<InferenceRequest> draw_requests(const Settings& settings, std::uint64_t seed) {
  const auto interval = static_cast<double>(settings.time("interval"));
  std::vector<InferenceRequest> requests(settings.integer("requests"));
  if (interval * static_cast<double>(requests.size()) > 1e5 * static_cast<double>(kSecond)) {
    settings.fail("interval", "the requests would arrive over more than a day");
  }
  const bool is_regular = settings.text("arrivals") == "regular";
  const double spread = settings.number("length_spread");
  const std::int64_t prompt = settings.integer("prompt");
  const std::int64_t output = settings.integer("output");
  Random gaps(seed, 0, "arrivals");
  Random lengths(seed, 0, "lengths");
  const auto length = [&](std::int64_t mean, std::int64_t least) {
    const double factor = 1 + (spread * ((2 * lengths.uniform()) - 1));
    return std::max<std::int64_t>(least, std::llround(static_cast<double>(mean) * factor));
  };
  Time now = 0;
  for (InferenceRequest& request : requests) {
    request = {now, length(prompt, 1), length(output, 2)};
    now += std::llround(is_regular ? interval : gaps.exponential(interval));
  }
  return requests;
}

std::vector<Output> request_outputs() {
  using enum OutputKind;
  return {{"requests.total", Unit::none, "Requests", figure},
          {"requests.finished", Unit::none, "Requests whose last token was made", figure},
          {"ttft_ps", Unit::picoseconds,
           "Time to first token, from arrival until the whole cache is at the decoding GPUs",
           distribution},
          {"tpot_ps", Unit::picoseconds,
           "Time of each output token after the first, from the start of the request's batch",
           distribution},
          {"kv_transfer_ps", Unit::picoseconds,
           "The part of the KV cache's transfer that prefill did not hide", distribution},
          {"batch_wait_ps", Unit::picoseconds,
           "Wait from the cache's arrival until the request's batch begins", distribution}};
}

void report_requests(const std::vector<InferenceRequest>& requests, std::int64_t prefill_ranks,
                     std::int64_t decode_ranks, std::span<const MarkTime> marks,
                     WorkloadReport& report) {
  const auto [prefilled, cached, decoding, finished] =
      times_of(requests.size(), prefill_ranks, decode_ranks, marks);
  const auto column = [&](std::int64_t InferenceRequest::* field) {
    std::vector<std::int64_t> values;
    values.reserve(requests.size());
    for (const InferenceRequest& request : requests) values.push_back(request.*field);
    return values;
  };
  const std::vector<Time> arrived = column(&InferenceRequest::arrival);
  const auto add = [&](const std::string& name, const std::vector<Time>& from,
                       const std::vector<Time>& to, bool is_per_token) {
    std::vector<double> samples;
    for (std::size_t index = 0; index < requests.size(); ++index) {
      if (from[index] == kNever || to[index] == kNever) continue;
      samples.push_back(static_cast<double>(to[index] - from[index]) /
                        static_cast<double>(is_per_token ? requests[index].output - 1 : 1));
    }
    report_distribution(name, std::move(samples), report);
  };
  report.metrics.push_back({"requests.total", static_cast<double>(requests.size())});
  report.metrics.push_back(
      {"requests.finished",
       static_cast<double>(std::ssize(finished) - std::ranges::count(finished, kNever))});
  add("ttft_ps", arrived, cached, false);
  add("tpot_ps", decoding, finished, true);
  add("kv_transfer_ps", prefilled, cached, false);
  add("batch_wait_ps", cached, decoding, false);
  report.tables.push_back(
      {"requests",
       "request",
       {{"prompt_tokens", "1", "length of the prompt", column(&InferenceRequest::prompt)},
        {"output_tokens", "1", "length of the answer", column(&InferenceRequest::output)},
        {"arrival_ps", "ps", "arrival, from the job's start", arrived},
        {"prefilled_ps", "ps", "end of prefill", prefilled},
        {"first_token_ps", "ps", "the whole cache is at the decoding GPUs", cached},
        {"decoding_ps", "ps", "its batch begins to decode", decoding},
        {"finish_ps", "ps", "last token", finished}}});
}

}  // namespace netweave
