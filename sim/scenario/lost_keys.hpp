#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/config.hpp"

namespace netweave {

// A value of the user's that a later layer took out of the scenario.
struct LostKey {
  enum class Fate : std::uint8_t {
    replaced,  // by another value, or with the list or the model that it was written in
    dropped,   // with a kind that was given elsewhere
    reset,     // with its kind, although the new kind has the same key
  };

  std::string path;
  Config value;
  Fate fate;
  std::string cause;  // follows "has no effect, as"
};

// Returns the user's values that `before` has and `after` lacks. Neither scenario is resolved yet.
// `culprit` names the layer that came between them.
std::vector<LostKey> lost_keys(const Config& before, const Config& after,
                               const std::string& culprit);

}  // namespace netweave
