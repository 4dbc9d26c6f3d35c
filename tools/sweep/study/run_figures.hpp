#pragma once

#include <stdexcept>
#include <string>

#include "sim/summary/summary.hpp"
#include "tools/sweep/expression.hpp"
#include "tools/sweep/points.hpp"

namespace netweave::sweep {

// An expression named a figure that a flow run lacks. Its message is the figure's name. A null
// would not do, since a comparison with one is merely false, and could so meet a bound.
class UnknownFigure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// What the expressions of a study may name of one run: the keys of `run --json`, in which a
// workload also goes by its name, and `tables.TABLE.COLUMN` of its result file.
class RunFigures {
 public:
  RunFigures(Summary summary, Summary::Value name, std::int64_t seed, std::string result_path);
  // Of a run that is only set up, to find wrong names early. Any column of any table passes.
  static RunFigures blank(const Settings& scenario, const Simulation& simulation);

  // The output of a model that the run does not use is null. Any other unknown name is a
  // ValueError. Throws UnknownFigure if any of the result is unknown for want of packets.
  [[nodiscard]] Figure operator()(const FigurePath& given) const;

 private:
  // The position of the workload that `key` names or numbers.
  [[nodiscard]] std::string position_of(const PathKey& key) const;
  [[nodiscard]] Figure column(std::span<const PathKey> path) const;

  Summary summary_;
  std::string result_path_;  // empty for a blank
};

}  // namespace netweave::sweep
