#pragma once

#include <span>
#include <string>
#include <vector>

#include "tools/bench/nccl_log.hpp"
#include "tools/bench/nccl_test.hpp"

namespace netweave {

struct NcclFit {
  struct Key {
    std::string path;
    std::string before;
    std::string after;
    bool has_effect = true;     // on any row; if not it is left as it was
    bool is_determined = true;  // by these rows
  };

  std::vector<Key> keys;
  BenchScenario scenario;
};

// Scales the times, rates and numbers at `paths` until the test's times are nearest to the log's.
// With no paths it takes the library's costs and the links. Throws an InputError.
NcclFit fit_to_log(const NcclTest& test, std::span<const NcclLog::Row> rows,
                   std::vector<std::string> paths);
// The fitted scenario as a file that stands alone.
std::string fitted_yaml(const NcclFit& fit);

}  // namespace netweave
