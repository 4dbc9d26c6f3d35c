#include "sim/summary/summary.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "core/format.hpp"
#include "sim/summary/fabric_summary.hpp"
#include "sim/summary/indicators.hpp"
#include "sim/summary/job_summary.hpp"

namespace netweave {
namespace {

// Spans of work, of which some may not have ended.
struct Durations {
  std::int64_t total = 0;
  std::vector<Time> finished;

  void add(Time start, Time finish) {
    ++total;
    if (finish != kNever) finished.push_back(finish - start);
  }
};

// Of one workload, or of all.
struct Work {
  std::int64_t flows = 0;
  std::int64_t finished = 0;
  std::int64_t failed = 0;
  std::int64_t timeouts = 0;
  Bytes bytes = 0;
  Bytes delivered_bytes = 0;
  std::vector<Time> completion_times;
  std::vector<double> slowdowns;
  Durations collectives;
  Durations steps;

  void add(const FlowRow& flow) {
    ++flows;
    timeouts += flow.timeouts;
    bytes += flow.bytes;
    delivered_bytes += flow.delivered_bytes;
    if (flow.status == FlowStatus::failed) ++failed;
    if (flow.status != FlowStatus::finished) return;
    ++finished;
    if (flow.ideal == kNever) return;
    const Time taken = flow.finish - flow.start;
    completion_times.push_back(taken);
    if (flow.ideal > 0) {
      slowdowns.push_back(static_cast<double>(taken) / static_cast<double>(flow.ideal));
    }
  }

  void add(const WorkloadRow& workload) {
    for (const CollectiveRecord& one : workload.collectives) collectives.add(one.start, one.finish);
    for (const StepRecord& one : workload.steps) steps.add(one.start, one.finish);
  }
};

class Builder {
 public:
  void add(std::string_view key, Summary::Value value) {
    summary_.entries.push_back({prefix_ + std::string(key), std::move(value)});
  }

  template <class T>
  void add_distribution(std::string_view key, std::vector<T> values) {
    std::ranges::sort(values);
    const auto count = std::ssize(values);
    const long double sum = std::accumulate(values.begin(), values.end(), 0.0L);
    add(fmt::format("{}.mean", key),
        count == 0 ? Summary::Value() : static_cast<double>(sum / count));
    for (const int percent : {50, 95, 99, 100}) {
      // The nearest rank, so that each percentile is a value that occurred.
      add(percent == 100 ? fmt::format("{}.max", key) : fmt::format("{}.p{}", key, percent),
          count == 0 ? Summary::Value() : values[divide_up(count * percent, 100) - 1]);
    }
  }

  void add_work(Work work) {
    add("flows.total", work.flows);
    add("flows.finished", work.finished);
    add("flows.failed", work.failed);
    add("flows.unfinished", work.flows - work.finished - work.failed);
    add("flows.measured", std::ssize(work.completion_times));
    add("flows.bytes", work.bytes);
    add("flows.delivered_bytes", work.delivered_bytes);
    add("flows.timeouts", work.timeouts);
    add_distribution("fct_ps", std::move(work.completion_times));
    add_distribution("slowdown", std::move(work.slowdowns));
    add("collectives.total", work.collectives.total);
    add("collectives.finished", std::ssize(work.collectives.finished));
    add_distribution("collective_ps", std::move(work.collectives.finished));
    add("steps.total", work.steps.total);
    add("steps.finished", std::ssize(work.steps.finished));
    add_distribution("step_ps", std::move(work.steps.finished));
  }

  void add_job(const WorkloadRow& workload) {
    for (auto& [key, value] : job_figures(workload)) {
      if (std::ranges::count(workload.metrics, key, &Metric::name) == 0) add(key, std::move(value));
    }
    for (const auto& [name, value] : workload.metrics)
      add(name, value ? Summary::Value(*value) : Summary::Value());
  }

  void add_network(const PacketTotals& packets, const std::vector<LinkRow>& links) {
    LinkTotals all;
    LinkTotals fabric;
    LinkTotals scale_up;
    for (const LinkRow& link : links) {
      const LinkTotals& one = link.totals;
      LinkTotals& part = link.is_scale_up ? scale_up : fabric;
      part.tx_bytes += one.tx_bytes;
      part.max_queue_bytes = std::max(part.max_queue_bytes, one.max_queue_bytes);
      part.peak_xoff_use = std::max(part.peak_xoff_use, one.peak_xoff_use);
      all.drops += one.drops;
      all.trims += one.trims;
      all.ecn_marks += one.ecn_marks;
      all.pauses += one.pauses;
      all.paused += one.paused;
      std::ranges::transform(all.drops_by_cause, one.drops_by_cause, all.drops_by_cause.begin(),
                             std::plus{});
    }
    add("packets.data_sent", packets.data_sent);
    add("packets.data_hops", packets.data_hops);
    add("packets.retransmitted", packets.retransmitted);
    add("packets.needless_resends", packets.needless_resends);
    add("packets.reordered", packets.reordered);
    add("packets.dropped", all.drops);
    add("packets.trimmed", all.trims);
    add("packets.ecn_marked", all.ecn_marks);
    add("packets.cnps", packets.cnps);
    add("packets.sent", packets.sent);
    add("packets.received", packets.received);
    add("packets.in_flight", packets.in_flight);
    for (std::size_t cause = 0; cause < kDropCauseNames.size(); ++cause) {
      add(fmt::format("drops.{}", kDropCauseNames[cause]), all.drops_by_cause[cause]);
    }
    add("pfc.pauses", all.pauses);
    add("pfc.paused_ps", all.paused);
    add("pfc.peak_xoff_use", fabric.peak_xoff_use);
    add("links.tx_bytes", fabric.tx_bytes);
    add("links.max_queue_bytes", fabric.max_queue_bytes);
    add("scale_up.tx_bytes", scale_up.tx_bytes);
    add("scale_up.max_queue_bytes", scale_up.max_queue_bytes);
  }

  void add_reuse(const ReuseTotals& reuse, Bytes delivered) {
    add("reuse.used", std::int64_t{reuse.is_on ? 1 : 0});
    add("reuse.skipped_bytes", reuse.skipped_bytes);
    add("reuse.skipped_share", static_cast<double>(reuse.skipped_bytes) /
                                   static_cast<double>(std::max<Bytes>(delivered, 1)));
    add("reuse.collectives", reuse.collectives);
    add("reuse.resumed", reuse.resumed);
  }

  void set_prefix(std::string prefix) { prefix_ = std::move(prefix); }
  Summary take() { return std::move(summary_); }

 private:
  Summary summary_;
  std::string prefix_;
};

}  // namespace

const Summary::Value& Summary::at(std::string_view key) const {
  const auto found = std::ranges::find(entries, key, &Entry::key);
  if (found == entries.end()) throw std::out_of_range(fmt::format("no summary value '{}'", key));
  return found->value;
}

std::optional<double> Summary::number(std::string_view key) const {
  const Value& value = at(key);
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return static_cast<double>(*whole);
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return std::nullopt;
}

const std::string& Summary::text(std::string_view key) const {
  return std::get<std::string>(at(key));
}

Summary summarize(const Results& results, const RunCost& cost) {
  Work all;
  std::vector<Work> each(results.workloads.size());
  for (const FlowRow& flow : results.flows) {
    all.add(flow);
    each.at(flow.workload).add(flow);
  }
  for (const WorkloadRow& workload : results.workloads) all.add(workload);

  Builder builder;
  builder.add("status", std::string(name_of(results.status)));
  builder.add("digest", results.digest);
  builder.add("sim_time_ps", results.sim_time);
  builder.add("wall_s", cost.wall_seconds);
  builder.add("peak_rss_bytes", cost.peak_rss);
  const Bytes delivered_bytes = all.delivered_bytes;
  builder.add_work(std::move(all));
  // Several jobs' rates do not add up to anything, so these are of the only one.
  const auto is_job = [](const WorkloadRow& workload) { return !workload.steps.empty(); };
  const WorkloadRow none;
  const bool has_one_job = std::ranges::count_if(results.workloads, is_job) == 1;
  for (auto& [key, value] :
       job_figures(has_one_job ? *std::ranges::find_if(results.workloads, is_job) : none))
    builder.add(key, std::move(value));
  builder.add_network(results.packets, results.links);
  builder.add_reuse(results.reuse, delivered_bytes);
  for (std::size_t index = 0; index < each.size(); ++index) {
    const WorkloadRow& workload = results.workloads[index];
    each[index].add(workload);
    builder.set_prefix(fmt::format("workloads.{}.", index));
    builder.add("name", workload.name);
    builder.add("kind", workload.kind);
    builder.add_work(std::move(each[index]));
    builder.add_job(workload);
  }
  Summary summary = builder.take();
  add_fabric_facts(results.fabric, summary);
  add_indicators(results, summary);
  return summary;
}

std::string_view name_of(Status status) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"complete", "time_limit", "stalled", "deadlock", "failed", "interrupted"});
  return kNames.at(static_cast<std::size_t>(status));
}

}  // namespace netweave
