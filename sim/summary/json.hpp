#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/settings.hpp"
#include "sim/results.hpp"
#include "sim/summary/summary.hpp"

namespace netweave {

// What `run --json` prints. `misses` are the unmet entries of `expect`.
std::string summary_json(const Settings& scenario, const Results& results, const Summary& summary,
                         const std::vector<std::string>& misses,
                         const std::optional<std::string>& result_path);
// Returns the summary for the result file, which leaves out what differs between two runs of one
// scenario.
std::string stored_summary_json(const Settings& scenario, const Results& results);
// What `check --json` prints.
std::string check_json(const Settings& scenario, const Summary& facts);

}  // namespace netweave
