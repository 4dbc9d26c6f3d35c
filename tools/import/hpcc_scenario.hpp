#pragma once

#include <string>
#include <vector>

#include "core/config.hpp"

namespace netweave {

struct ImportedScenario {
  Config scenario;  // with absolute paths
  std::vector<std::string> warnings;
  std::vector<std::string> advice;
};

// The scenario that behaves as this config does in HPCC's ns-3. It has been set up once, so it
// runs. Throws an InputError that points into the user's own files.
ImportedScenario import_hpcc(const std::string& config_path);

}  // namespace netweave
