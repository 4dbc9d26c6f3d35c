#pragma once

#include <string>

#include "sim/result/table.hpp"
#include "sim/summary/summary.hpp"

namespace netweave::sweep {

// The units and meanings of a sweep's columns. A run's record keeps only keys and values, so they
// come from the outputs' declarations.
class ColumnLabels {
 public:
  ColumnLabels();

  // `key` is the sweep's own or is in `run`, the summary of one of its runs.
  [[nodiscard]] Label of(const std::string& key, const Summary& run = {}) const;

 private:
  Summary declared_;  // with one workload
};

}  // namespace netweave::sweep
