#include "sim/run_loop.hpp"

#include <algorithm>
#include <utility>

#include "core/format.hpp"

namespace netweave {
namespace {

class TimeLimit final : public Coordinator {
 public:
  explicit TimeLimit(const Settings& stop)
      : time_(stop.has("time") ? stop.time("time") : kForever) {}

  [[nodiscard]] Time next_time() const override { return time_; }
  std::optional<StopCause> act(Time /*now*/) override { return StopCause::time_limit; }

 private:
  Time time_;
};

// Hands control back to the caller at a time of its choosing.
struct Pause final : Coordinator {
  [[nodiscard]] Time next_time() const override { return time; }
  std::optional<StopCause> act(Time /*now*/) override {
    time = kForever;
    is_reached = true;
    return std::nullopt;
  }

  Time time = kForever;
  bool is_reached = false;
};

class RunLoop final : public Run {
 public:
  RunLoop(std::span<Engine* const> engines, const Cluster& cluster, Recorder& recorder, int threads,
          RunObserver& observer)
      : engines_(engines.begin(), engines.end()),
        cluster_(cluster),
        recorder_(recorder),
        context_{threads, observer, [this] { return activity(); }},
        time_limit_(cluster.scenario.section("stop")),
        coordinators_{&time_limit_} {
    for (Engine* engine : engines)
      std::ranges::copy(engine->start(context_), std::back_inserter(coordinators_));
    coordinators_.push_back(&pause_);
    recorder.check_outputs(cluster.split);
  }

  bool advance(Time until) override {
    pause_.time = until;
    if (!cause_) cause_ = run_to_pause();
    // Timers that will come to nothing are not worth the caller's steps.
    if (!cause_ && !has_work_left()) cause_ = run_to_pause();
    return !cause_;
  }

  [[nodiscard]] Time now() const override {
    const bool is_cut_short =
        cause_ == StopCause::interrupted || (cause_ == StopCause::time_limit && has_work_left());
    return !cause_ || is_cut_short ? now_ : last_event();
  }

  [[nodiscard]] Activity activity() const override {
    Activity all;
    for (const Engine* engine : engines_) all.add(engine->activity());
    return all;
  }

  RunRecords finish() override {
    while (!cause_) cause_ = run_to_pause();
    const StopCause cause = *cause_;
    // From here on a rank may rightly keep the others waiting for long.
    cluster_.split.ranks().while_waiting({});
    const bool is_work_left = has_work_left();
    RunRecords records;
    records.sim_time = now();
    records.workloads.resize(cluster_.workloads.size());
    for (Engine* engine : engines_) engine->finish(cause, records);
    recorder_.gather_counters(cluster_.split);
    if (!cluster_.split.ranks().is_first()) return {};
    add_workload_reports(records);
    records.status = status_of(cause, is_work_left, records);
    for (const Engine* engine : engines_) engine->explain(records);
    return records;
  }

 private:
  // Returns why the run has ended, if it has.
  std::optional<StopCause> run_to_pause() {
    for (;;) {
      const Time limit = next_action();
      bool is_at_limit = true;
      for (Engine* engine : engines_) is_at_limit &= engine->advance(limit);
      recorder_.gather_samples(cluster_.split);
      recorder_.take_samples(
          [this](const NamedOutput& series, std::span<const SeriesSample> samples) {
            context_.observer.on_series(series, samples);
          });
      if (next_event() >= kForever) return StopCause::out_of_events;
      now_ = std::min(next_action(), next_event());
      if (cluster_.split.ranks().any(!context_.observer.on_progress({now_, share_done()})))
        return StopCause::interrupted;
      if (!is_at_limit) continue;
      for (Coordinator* coordinator : coordinators_) {
        while (coordinator->next_time() == now_) {
          if (const auto cause = coordinator->act(now_)) return cause;
        }
      }
      if (std::exchange(pause_.is_reached, false)) return std::nullopt;
    }
  }

  [[nodiscard]] bool has_work_left() const {
    return std::ranges::any_of(engines_, &Engine::has_work_left);
  }

  [[nodiscard]] Time next_action() const {
    Time next = kForever;
    for (const Coordinator* coordinator : coordinators_)
      next = std::min(next, coordinator->next_time());
    return next;
  }

  [[nodiscard]] Time next_event() const {
    Time next = kForever;
    for (const Engine* engine : engines_) next = std::min(next, engine->next_event());
    return next;
  }

  [[nodiscard]] Time last_event() const {
    Time last = 0;
    for (const Engine* engine : engines_) last = std::max(last, engine->last_event());
    return last;
  }

  // Returns the share of the work done or of the time limit passed, whichever is larger.
  double share_done() {
    // Counting visits every host, so it is repeated only after many events per host.
    constexpr std::int64_t kEventsPerHost = 32;
    std::int64_t events = 0;
    for (const Engine* engine : engines_) events += engine->events_run();
    if (events >= recount_at_) {
      recount_at_ = events + (kEventsPerHost * std::ssize(cluster_.plan.topology().hosts()));
      share_of_work_ = count_share_of_work();
    }
    return std::max(share_of_work_,
                    static_cast<double>(now_) / static_cast<double>(time_limit_.next_time() + 1));
  }

  // Averages the progress of each workload that reports its own with one more term, the share of
  // all bytes that has been delivered.
  [[nodiscard]] double count_share_of_work() const {
    double bytes = 0;
    double done = 0;
    double parts = 0;
    for (const WorkloadEntry& entry : cluster_.workloads) {
      bytes += static_cast<double>(entry.workload->total_bytes());
      if (const auto share = entry.workload->progress()) {
        done += *share;
        ++parts;
      }
    }
    if (bytes > 0) {
      done += static_cast<double>(activity().delivered_bytes) / bytes;
      ++parts;
    }
    return done / std::max(parts, 1.0);
  }

  void add_workload_reports(RunRecords& records) const {
    auto row = records.workloads.begin();
    for (const auto& [name, settings, workload] : cluster_.workloads) {
      WorkloadReport report = workload->report();
      for (const std::string& warning : report.warnings)
        records.warnings.push_back(fmt::format("{}: {}", name, warning));
      std::ranges::move(row->tables, std::back_inserter(report.tables));
      *row = {name,
              settings.kind(),
              workload->collectives(),
              std::move(report.steps),
              std::move(report.metrics),
              std::move(report.tables),
              row->has_work_left};
      ++row;
    }
  }

  static Status status_of(StopCause cause, bool is_work_left, const RunRecords& records) {
    if (cause == StopCause::interrupted) return Status::interrupted;
    if (!is_work_left) return Status::complete;
    if (!records.deadlock.empty()) return Status::deadlock;
    if (std::ranges::count(records.flows, FlowStatus::failed, &FlowRow::status) > 0)
      return Status::failed;
    return cause == StopCause::time_limit ? Status::time_limit : Status::stalled;
  }

  std::vector<Engine*> engines_;
  const Cluster& cluster_;
  Recorder& recorder_;
  RunContext context_;
  TimeLimit time_limit_;
  Pause pause_;
  std::optional<StopCause> cause_;
  std::vector<Coordinator*> coordinators_;  // in the order in which they act at one instant
  Time now_ = 0;
  std::int64_t recount_at_ = 0;
  double share_of_work_ = 0;
};

}  // namespace

std::unique_ptr<Run> start_engines(std::span<Engine* const> engines, const Cluster& cluster,
                                   Recorder& recorder, int threads, RunObserver& observer) {
  return std::make_unique<RunLoop>(engines, cluster, recorder, threads, observer);
}

}  // namespace netweave
