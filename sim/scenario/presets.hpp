#pragma once

#include <string_view>
#include <vector>

namespace netweave {

// A file of configs/presets/, built into the program.
struct Preset {
  std::string_view name;
  std::string_view yaml;
};

// Sorted by name.
std::vector<Preset> presets();

}  // namespace netweave
