#include "tools/sweep/worker.hpp"

#include <malloc.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "core/io/file_hash.hpp"
#include "core/system/process.hpp"
#include "sim/pipeline.hpp"
#include "tools/sweep/run_limits.hpp"
#include "tools/sweep/worker_protocol.hpp"

namespace netweave::sweep {
namespace {

// A worker whose run made it grow by more exits, so that no later run is charged for that memory.
// Half of this is the libraries' code.
constexpr Bytes kMostGrowthToKeep = 24 * kMiB;

// Returns why they could not be loaded, which is then the cause of each run's error.
std::string try_loading(const std::vector<PluginFile>& plugins) {
  try {
    for (const PluginFile& plugin : plugins) load_plugin(plugin);
    return {};
  } catch (const InputError& error) {
    return error.what();
  }
}

class Worker {
 public:
  explicit Worker(WorkerSetup setup)
      : plugin_fault_(try_loading(setup.plugins)),
        folder_(Folder::for_worker(setup.folder)),
        source_(std::move(setup.scenario)),
        hashes_(std::move(setup.hashes)),
        model_(std::move(setup.model)),
        is_same_program_(model_ == model_version()),
        limits_{.memory = setup.memory_limit},
        threads_(setup.threads) {
    FileGuard::restore(std::move(setup.inputs));
  }

  // Stores the run's record, and returns whether the process is fit for another run.
  bool attempt(const RunRequest& request) {
    const auto start = WallClock::now();
    std::optional<Record> failure;
    try {
      failure = simulate(request, start);
    } catch (const std::bad_alloc&) {
      failure = failed_run(kOutOfMemory, "no memory was left", start);
    } catch (const std::exception& error) {
      failure = failed_run(kError, error.what(), start);
    }
    if (failure) folder_.store(request.run_id, *failure);
    return !failure;
  }

 private:
  // Stores the result with its record, or else returns the record of the limit that it exceeded.
  std::optional<Record> simulate(const RunRequest& request, WallClock::time_point start) {
    if (!is_same_program_)
      throw InputError("the program has changed since the sweep began; start the sweep again");
    if (!plugin_fault_.empty()) throw InputError(plugin_fault_);
    const Settings scenario = source_.resolve(request.changes);
    RunPipeline pipeline(scenario, start, {}, threads_);
    if (point_id(scenario, model_, hashes_) != request.point_id)
      throw InputError("an input has changed since the sweep began; start the sweep again");
    RunOutcome outcome = pipeline.run({threads_, folder_.work_path(request.run_id) + "/result.h5"});
    if (outcome.write_error) throw InputError(*outcome.write_error);
    if (auto excess = limits_.memory_exceeded(peak_resident_bytes(), start)) return excess;

    const std::string& written = outcome.result_path.value();
    const Results& results = outcome.results;
    Record record{.status = std::string(name_of(results.status)),
                  .summary = std::move(outcome.summary),
                  .diagnosis = results.diagnosis,
                  .warnings = scenario.findings().warnings,
                  .expect_misses = std::move(outcome.misses),
                  .sha256 = sha256_of_file(written),
                  .bytes = static_cast<std::int64_t>(std::filesystem::file_size(written))};
    record.warnings.insert(record.warnings.end(), results.warnings.begin(), results.warnings.end());
    // The record goes first, so that every file in runs/ is a finished run.
    folder_.store(request.run_id, record);
    std::filesystem::rename(written, folder_.result_path(request.run_id));
    return std::nullopt;
  }

  std::string plugin_fault_;  // first, since reading the scenario needs their models
  Folder folder_;
  ScenarioSource source_;
  FileHashes hashes_;
  std::string model_;
  bool is_same_program_;  // it may have been rebuilt since the sweep began
  RunLimits limits_;
  int threads_;
};

}  // namespace

void serve_sweep(int socket) {
  std::optional<WorkerSetup> setup = receive_setup(socket);
  if (!setup) throw InputError("only a sweep can start a sweep's worker");
  // The sweep may have died before the kernel was asked to pass that on.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != setup->parent) ::_exit(1);

  Worker worker(std::move(*setup));
  ::malloc_trim(0);  // what the set-up leaves behind would count as the runs' memory
  const Bytes most = peak_resident_bytes() + kMostGrowthToKeep;
  send_answer(socket);
  while (const std::optional<RunRequest> request = receive_request(socket)) {
    if (!worker.attempt(*request) || peak_resident_bytes() > most) break;
    send_answer(socket);
  }
  // After a failed write, HDF5's exit handler could crash and so hide the record's own cause.
  ::_exit(0);
}

}  // namespace netweave::sweep
