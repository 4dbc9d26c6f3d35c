#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/simulation.hpp"
#include "sim/summary/expectations.hpp"

namespace netweave {

struct RunOptions {
  int threads = 0;                         // zero means as many as help
  std::optional<std::string> output = {};  // the path of the result file
  // Called many times a second. Returning false interrupts the run.
  std::function<bool(const Progress&)> on_progress = {};
};

struct RunOutcome {
  Results results;
  Summary summary;
  std::vector<std::string> misses;         // the entries of `expect` that were not met
  std::optional<std::string> result_path;  // where the result file is
  // Why that file could not be finished. A disk that fills at the end of a long run should not cost
  // its summary too, so this is not thrown.
  std::optional<std::string> write_error;
};

// Takes a scenario to its result file and summary, for single runs, sweeps and benchmarks.
class RunPipeline {
 public:
  using Clock = std::chrono::steady_clock;

  // Sets the scenario up, and throws any fault in it as an InputError. The summary's wall time
  // counts from `start`, and `threads` are as for a Simulation.
  // With several ranks, all must make the same calls, and only the first gets an outcome or a file.
  explicit RunPipeline(const Settings& scenario, Clock::time_point start = Clock::now(),
                       Ranks ranks = {}, int threads = 1);
  RunPipeline(const RunPipeline&) = delete;
  RunPipeline& operator=(const RunPipeline&) = delete;
  ~RunPipeline();

  [[nodiscard]] const Simulation& simulation() const { return simulation_; }
  // A pipeline can be run only once.
  RunOutcome run(const RunOptions& options);

  // The same in steps. The caller advances the simulation that start() returns, and may change it.
  Simulation& start(const RunOptions& options);
  // Runs the rest. The caller's `warnings` join those of the run.
  RunOutcome finish(const std::vector<std::string>& warnings = {});

 private:
  class Observer;

  Settings scenario_;
  Clock::time_point start_;
  Ranks ranks_;
  std::unique_ptr<Observer> observer_;  // it outlives the simulation, which refers to it
  Simulation simulation_;
  Expectations expectations_;
};

}  // namespace netweave
