#include "sim/scenario/presets.hpp"

namespace netweave {

std::vector<Preset> presets() {
  return {
#include "presets.inc"
  };
}

}  // namespace netweave
