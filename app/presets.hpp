#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace netweave {

// A file of configs/presets/, built into the program.
struct Preset {
  std::string_view name;
  std::string_view yaml;

  // Its opening comment, on one line.
  [[nodiscard]] std::string help() const;
};

// Sorted by name.
std::vector<Preset> presets();

}  // namespace netweave
