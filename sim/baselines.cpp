#include "sim/baselines.hpp"

#include <algorithm>
#include <tuple>

namespace netweave {
namespace {

class ProgressOnly final : public RunObserver {
 public:
  explicit ProgressOnly(RunObserver& observer) : observer_(observer) {}

  bool on_progress(const Progress& progress) override { return observer_.on_progress(progress); }

 private:
  RunObserver& observer_;
};

std::size_t finished_steps(const WorkloadRow& job) {
  return std::ranges::count_if(job.steps,
                               [](const StepRecord& step) { return step.finish != kNever; });
}

// Over the same first steps as the job's own mean, or nothing if fewer have finished.
std::optional<double> mean_step(const WorkloadRow& job, std::size_t steps) {
  if (finished_steps(job) < steps) return std::nullopt;
  return static_cast<double>(job.steps[steps - 1].finish - job.steps.front().start) /
         static_cast<double>(steps);
}

}  // namespace

bool asks_for_baselines(const Cluster& cluster) {
  if (!cluster.scenario.flag("network_cost")) return false;
  const auto is_a_job = [](const WorkloadEntry& entry) {
    return !entry.workload->report().steps.empty();
  };
  if (std::ranges::none_of(cluster.workloads, is_a_job))
    cluster.scenario.ignore("network_cost", "no workload is a job");
  return true;
}

void add_baselines(RunRecords& records, RunObserver& observer, const Ranks& ranks,
                   const RunVariant& run) {
  ProgressOnly quiet(observer);
  if (!ranks.is_first()) {
    for (auto job = ranks.of_first(kNoId); job != kNoId; job = ranks.of_first(kNoId))
      run({job, false}, quiet);
    return;
  }
  for (std::uint32_t position = 0; position < records.workloads.size(); ++position) {
    WorkloadRow& job = records.workloads[position];
    const std::size_t steps = finished_steps(job);
    const auto step_of = [&](bool is_free) -> std::optional<double> {
      if (steps == 0 || records.status == Status::interrupted) return std::nullopt;
      if (!is_free && records.workloads.size() == 1) return mean_step(job, steps);
      if (!is_free) std::ignore = ranks.of_first(position);
      const RunRecords baseline = run({position, is_free}, quiet);
      if (baseline.status == Status::interrupted) records.status = Status::interrupted;
      return mean_step(baseline.workloads[position], steps);
    };
    job.alone_step = step_of(false);
    job.free_step = step_of(true);
  }
  std::ignore = ranks.of_first(kNoId);
}

}  // namespace netweave
