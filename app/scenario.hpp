#pragma once

#include <string>
#include <vector>

#include "core/settings.hpp"

namespace netweave {

// Reads a scenario with all that it extends, applies `overrides` in order (each KEY=VALUE, as for
// --set) and resolves it. Throws an InputError.
Settings load_scenario(const std::string& path, const std::vector<std::string>& overrides = {});

// The same from text, whose paths are relative to the working directory.
Settings parse_scenario(const std::string& yaml, const std::vector<std::string>& overrides = {});

}  // namespace netweave
