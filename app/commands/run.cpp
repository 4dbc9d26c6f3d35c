#include <chrono>
#include <iostream>

#include "app/commands/scenario_options.hpp"
#include "app/mpi/mpi_run.hpp"
#include "app/output/forecast_table.hpp"
#include "app/output/progress.hpp"
#include "app/output/summary_table.hpp"
#include "core/display/readable.hpp"
#include "core/format.hpp"
#include "core/system/output_file.hpp"
#include "core/system/process.hpp"
#include "sim/forecast/long_run.hpp"
#include "sim/pipeline.hpp"
#include "sim/summary/json.hpp"

namespace netweave {
namespace {

void log_findings(const Findings& findings, const Log& log) {
  for (const auto& [path, value] : findings.derived) log.debug(fmt::format("{}: {}", path, value));
  for (const std::string& warning : findings.warnings) log.warning(warning);
}

// It is not among the findings, since those go into the summary and the result file.
void warn_of_long_run(const Simulation& simulation, const Log& log) {
  constexpr double kLongSeconds = 600;
  if (!log.shows(Log::Level::warning)) return;
  if (const auto seconds = seconds_of_long_run(simulation, kLongSeconds)) {
    log.warning(fmt::format(
        "as packets, this run will take {} on one thread; 'engine: flow' is usually far quicker, "
        "and 'netweave check' estimates both",
        rough_duration(*seconds)));
  }
}

void log_telemetry(const Settings& scenario, const Log& log) {
  for (const auto& [path, values] : scenario.findings().derived) {
    if (path != "telemetry.interval") continue;
    const std::string line =
        fmt::format("telemetry.interval grew to {} during the run, to keep the file small",
                    values.substr(values.rfind(' ') + 1));
    if (scenario.section("telemetry").has("interval")) {
      log.warning(line);
    } else {
      log.info(line);
    }
  }
}

RunOutcome run_with_progress(RunPipeline& pipeline, RunOptions options, const Log& log) {
  ProgressDisplay display(log);
  options.on_progress = [&](const Progress& progress) {
    display.update(progress.fraction,
                   [&] { return readable_time(static_cast<double>(progress.now)) + " simulated"; });
    return caught_signal() == 0;
  };
  return pipeline.run(options);
}

void log_outcome(const Results& results, const std::vector<std::string>& misses, const Log& log) {
  for (const std::string& warning : results.warnings) log.warning(warning);
  for (const std::string& line : results.diagnosis) {
    log.error(fmt::format("{}: {}", name_of(results.status), line));
  }
  if (results.status == Status::interrupted) log.warning("interrupted; the figures are partial");
  for (const std::string& miss : misses) log.error(miss);
}

int exit_code(Status status, bool missed, int signal) {
  if (status == Status::interrupted) return kExitSignalBase + signal;
  if (status != Status::complete && status != Status::time_limit) return kExitWorkLeft;
  return missed ? kExitExpectationMissed : kExitSuccess;
}

int run_as(const Ranks& ranks, const Arguments& arguments, RunPipeline::Clock::time_point start) {
  const Log log = ranks.is_first() ? log_from(arguments) : Log(Log::Level::error);
  const int threads = threads_from(arguments);
  const std::optional<std::string> output = arguments.value("output");
  if (ranks.are_several() && arguments.operands.at(0) == "-")
    throw InputError("--mpi needs the scenario in a file, as only rank 0 has the standard input");
  const Settings scenario = scenario_from(arguments);
  if (output && ranks.is_first()) try_output(*output);  // before a set-up that may be long

  RunPipeline pipeline(scenario, start, ranks, threads);
  check_ranks_agree(scenario, ranks);
  log_findings(scenario.findings(), log);
  if (scenario.has("sweep")) log.info("this is one run; 'netweave sweep' runs the sweep's points");
  catch_signals();
  give_up_on_dead_ranks(ranks);
  if (ranks.are_several()) ranks.costs().is_timed = log_from(arguments).shows(Log::Level::debug);
  warn_of_long_run(pipeline.simulation(), log);
  const auto [results, summary, misses, saved, write_error] =
      run_with_progress(pipeline, {threads, output}, log);
  log_rank_costs(ranks, log);
  const int signal = static_cast<int>(ranks.most(caught_signal()));
  if (!ranks.is_first()) return kExitSuccess;
  if (output) log_telemetry(scenario, log);
  if (write_error) log.error(*write_error);
  if (arguments.has("json")) {
    std::cout << summary_json(scenario, results, summary, misses, saved);
  } else {
    if (scenario.has("name")) std::cout << scenario.text("name") << "\n\n";
    std::cout << summary_table(summary, results.workloads.size());
    if (saved) std::cout << "\nThe result is in " << *saved << '\n';
    if (!output) std::cout << "\nAdd -o FILE.h5 to keep the flows and telemetry.\n";
  }
  std::cout.flush();
  log_outcome(results, misses, log);
  return write_error ? kExitBadInput : exit_code(results.status, !misses.empty(), signal);
}

int run(const Arguments& arguments) {
  const auto start = RunPipeline::Clock::now();
  const auto run_rank = [&](const Ranks& ranks) { return run_as(ranks, arguments, start); };
  return arguments.has("mpi") ? run_on_mpi_ranks(run_rank) : run_rank({});
}

}  // namespace

Command run_command() {
  return {.name = "run",
          .help = "Simulate a scenario and print its summary",
          .operands = "SCENARIO",
          .least_operands = 1,
          .most_operands = 1,
          .options = scenario_options({
              {"output,o", "FILE.h5", "Write the result here; without it, no file is written"},
              threads_option(),
              {"mpi", "", "Be one rank of a run that mpirun has started. No result changes"},
              {"json", "", "Print the summary as one JSON object"},
              {"log-level", "LEVEL", "debug, info (the default, with progress), warning or error"},
          }),
          .run = run};
}

}  // namespace netweave
