#include "sim/pipeline.hpp"

#include "core/system/process.hpp"
#include "sim/result/result_file.hpp"

namespace netweave {

// Passes rows to the result file, if there is one, and progress to the caller.
class RunPipeline::Observer final : public RunObserver {
 public:
  Observer(std::unique_ptr<ResultFile> file, RunOptions options)
      : file_(std::move(file)), sink_(file_ ? *file_ : null_sink_), options_(std::move(options)) {}

  std::unique_ptr<ResultFile> take_file() { return std::move(file_); }

  void on_telemetry(const TelemetryRow& row) override { sink_.on_telemetry(row); }
  void on_events(std::span<const LinkEvent> events) override { sink_.on_events(events); }
  void on_probes(std::span<const ProbeSample> samples) override { sink_.on_probes(samples); }
  void on_packets(std::span<const TracedPacket> packets) override { sink_.on_packets(packets); }
  void on_series(const NamedOutput& series, std::span<const SeriesSample> samples) override {
    sink_.on_series(series, samples);
  }
  void on_rows(const RecordTable& rows) override { sink_.on_rows(rows); }
  bool on_progress(const Progress& progress) override {
    return !options_.on_progress || options_.on_progress(progress);
  }

 private:
  std::unique_ptr<ResultFile> file_;
  RunObserver null_sink_;
  RunObserver& sink_;
  RunOptions options_;
};

namespace {

// A mistake in `expect` should not wait for a set-up that may be long.
Settings with_expect_checked(Settings scenario) {
  Expectations::check_early(scenario);
  return scenario;
}

}  // namespace

RunPipeline::RunPipeline(const Settings& scenario, Clock::time_point start, Ranks ranks,
                         int threads)
    : scenario_(with_expect_checked(scenario)),
      start_(start),
      ranks_(std::move(ranks)),
      simulation_(scenario, ranks_, threads),
      expectations_(scenario, simulation_.blank_results()) {}

RunPipeline::~RunPipeline() = default;

RunOutcome RunPipeline::run(const RunOptions& options) {
  start(options);
  return finish();
}

Simulation& RunPipeline::start(const RunOptions& options) {
  std::unique_ptr<ResultFile> file;
  if (options.output && ranks_.is_first())
    file = std::make_unique<ResultFile>(*options.output, scenario_, simulation_.link_count(),
                                        options.threads);
  observer_ = std::make_unique<Observer>(std::move(file), options);
  simulation_.start(options.threads, *observer_);
  return simulation_;
}

RunOutcome RunPipeline::finish(const std::vector<std::string>& warnings) {
  const std::unique_ptr<ResultFile> file = observer_->take_file();  // closed however this ends
  RunOutcome outcome;
  outcome.results = simulation_.finish();
  if (!ranks_.is_first()) return {};
  outcome.results.warnings.insert(outcome.results.warnings.end(), warnings.begin(), warnings.end());
  try {
    if (file) outcome.result_path = file->finish(outcome.results);
  } catch (const InputError& error) {
    outcome.write_error = error.what();
  }
  const std::chrono::duration<double> wall = Clock::now() - start_;
  outcome.summary = summarize(outcome.results, {wall.count(), peak_resident_bytes()});
  outcome.misses = expectations_.misses(outcome.summary);
  return outcome;
}

}  // namespace netweave
