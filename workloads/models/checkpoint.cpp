#include "core/format.hpp"
#include "workloads/jobs/launch.hpp"
#include "workloads/jobs/placement.hpp"
#include "workloads/models/layout.hpp"
#include "workloads/models/state_size.hpp"
#include "workloads/models/statistics.hpp"

namespace netweave {
namespace {

enum CheckpointMark : std::uint8_t { kBegun, kCommitted };

std::unique_ptr<Workload> make(const Settings& settings, Network& network) {
  const Bytes size = read_state_size(settings);
  const std::int64_t writers = settings.integer("writers");
  const std::int64_t storage = settings.integer("storage");
  const std::int64_t stripes = settings.integer("stripes");
  if (stripes > storage) {
    settings.fail("stripes", fmt::format("is more than the {} storage hosts", storage));
  }
  Job job;
  job.add_roles(place_job(writers + storage, settings, network));
  check_task_count(static_cast<double>(2 * writers * stripes), settings, "use fewer stripes");
  std::vector<Script> scripts(job.roles.size(), Script(job, settings));
  for (Rank writer = 0; writer < writers; ++writer) {
    Script& script = scripts[writer];
    script.compute(static_cast<double>(settings.time("interval")));
    script.label("checkpoint");
    script.run(Task::mark(kBegun));
    std::vector<TaskId> writes;
    for (std::int64_t stripe = 0; stripe < stripes; ++stripe) {
      const auto target = static_cast<Rank>(writers + (((writer * stripes) + stripe) % storage));
      const Bytes bytes = even_part(even_part(size, writer, writers), stripe, stripes);
      writes.push_back(script.start(Task::send(target, bytes, 0, Parallelism::other)));
      scripts[target].start(Task::receive(writer, 0, Parallelism::other));
    }
    for (const TaskId write : writes) script.await(write);
    if (writers > 1) {
      script.run(Task::collective(slot::kWholeJob, {Operation::barrier}, Parallelism::other));
    }
    script.run(Task::mark(kCommitted));
  }
  add_group_of_first(writers, slot::kWholeJob, job);
  for (Rank rank = 0; rank < job.roles.size(); ++rank) {
    if (rank >= writers) scripts[rank].make_service();
    job.roles[rank].program = scripts[rank].finish();
  }
  job.iterations = settings.integer("iterations");
  job.report = [](std::span<const MarkTime> marks, WorkloadReport& report) {
    report_distribution("checkpoint_ps", spans_between(marks, kBegun, kCommitted), report);
  };
  return launch(std::move(job), settings, network);
}

const Registration<WorkloadMaker> registration{
    {.category = "workload",
     .kind = "checkpoint",
     .help = "All GPUs write their shares of a model's state to a few storage hosts at once.",
     .parameters = with_job_parameters({
         {"writers", Type::integer, "", "The first ranks", "1..10000000"},
         {"storage", Type::integer, "1", "The other ranks", "1..1000000"},
         {"stripes", Type::integer, "1", "Storage hosts that a writer spreads its share over",
          "1..1000000"},
         {"size", Type::size, "unset", "Of the whole checkpoint", "1B.."},
         {"model", Type::section, "unset", "In place of size", "model"},
         {"bytes_per_weight", Type::number, "14",
          "Of the model; 14 is BF16 weights with Adam's FP32 state", "0.01..1000"},
         {"interval", Type::time, "0us", "Compute before each checkpoint"},
         kIterationsParameter,
     }),
     .outputs = {{"checkpoint_ps", Unit::picoseconds,
                  "Time from a writer's start until its checkpoint is committed",
                  OutputKind::distribution}}},
    make};

}  // namespace
}  // namespace netweave
