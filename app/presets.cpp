#include "app/presets.hpp"

#include <sstream>

#include "core/text.hpp"

namespace netweave {

std::string Preset::help() const {
  std::vector<std::string> parts;
  std::istringstream lines{std::string(yaml)};
  for (std::string line; std::getline(lines, line) && line.starts_with("# ");) {
    parts.emplace_back(trim(line.substr(1)));
  }
  return join(parts, " ");
}

std::vector<Preset> presets() {
  return {
#include "presets.inc"
  };
}

}  // namespace netweave
