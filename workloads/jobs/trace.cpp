#include "core/format.hpp"
#include "core/quantity.hpp"
#include "workloads/hosts.hpp"
#include "workloads/jobs/aicb_reader.hpp"

namespace netweave {
namespace {

void note_totals(const Program& program, const Location& where, const Settings& settings) {
  if (program.empty()) throw InputError(where, "the trace has neither compute nor a collective");
  constexpr Time kLongest = 1'000'000 * kSecond;
  std::int64_t collectives = 0;
  Bytes bytes = 0;
  Time compute = 0;
  Time local_work = 0;
  for (const Task& task : program) {
    local_work += task.duration;
    if (task.kind == Task::Kind::compute) {
      compute += task.duration;
    } else {
      ++collectives;
      bytes += task.call.size;
    }
    if (local_work > kLongest || static_cast<double>(bytes) > kMostBytes) {
      throw InputError(where, fmt::format("the trace adds up to more than the limit of {} or {:g} "
                                          "bytes a rank",
                                          format_time(kLongest), kMostBytes));
    }
  }
  if (collectives == 0) settings.warn(where, "the trace has no collective, so it sends nothing");
  settings.note("compute_per_rank", format_time(compute));
  settings.note("collectives_per_rank", std::to_string(collectives));
  settings.note("collective_bytes_per_rank", fmt::format("{}B", bytes));
}

std::unique_ptr<Workload> make(const Settings& settings, Network& network) {
  const TextFile file(settings.file("path"));
  Job job = read_aicb(file, hosts_in(settings, "hosts", network), settings);
  note_totals(job.programs.front(), file.at(0), settings);
  return launch(std::move(job), settings, network);
}

const Registration<WorkloadMaker> registration{
    {.category = "workload",
     .kind = "trace",
     .help = "One iteration of a recorded job, on the file's number of ranks or else on all hosts.",
     .parameters = with_job_parameters({
         {"path", Type::path, "", "The trace"},
         {"format", Type::choice, "aicb", "The trace's format", "aicb"},
     })},
    make};

}  // namespace
}  // namespace netweave
