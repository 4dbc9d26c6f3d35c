#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/sweep/runner.hpp"

namespace netweave::sweep {

// How some runs of a plan stand, for the command's output and exit code.
class SweepReport {
 public:
  // `done` of them were run by this call.
  SweepReport(const Plan& plan, const std::vector<PlannedRun>& runs, const Folder& folder,
              const RunLimits& limits, std::size_t done);

  // `script` is the path of any Slurm script.
  [[nodiscard]] std::string json(const std::string& script) const;
  // A line for each run.
  [[nodiscard]] std::string listing() const;
  [[nodiscard]] std::string totals() const;
  // The first few runs that went wrong, with the cause.
  void log_faults(const Log& log) const;
  // Warns of points whose repeats all gave one result.
  void log_equal_repeats(const Log& log) const;
  // Whether a run met a limit or crashed, and so ended without a result.
  [[nodiscard]] bool has_lost_runs() const;
  [[nodiscard]] int exit_code() const;

 private:
  struct Row {
    PlannedRun run;
    std::string status;
    bool is_to_do;
    std::string fault;
    std::string digest = {};  // empty without a result
  };

  const Plan& plan_;
  std::string folder_;
  std::size_t done_;
  std::vector<Row> rows_;
  std::map<std::string, std::size_t> statuses_;
  std::size_t unsound_ = 0;
  std::size_t missed_ = 0;
  std::size_t to_do_ = 0;
};

}  // namespace netweave::sweep
