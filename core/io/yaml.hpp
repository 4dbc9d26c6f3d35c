#pragma once

#include <string>

#include "core/config.hpp"

namespace netweave {

// One YAML document. Repeated keys are errors and `<<` merges. An `origin` with no source, or
// text that is not a file's, may pass `number_lines = false`.
Config parse_yaml(const std::string& text, const Location& origin, bool number_lines = true);
std::string to_yaml(const Config& config);

}  // namespace netweave
