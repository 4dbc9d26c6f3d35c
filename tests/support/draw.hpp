#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "core/random.hpp"

namespace netweave::test {

// Seeded choices for a random scenario.
class Draw {
 public:
  explicit Draw(std::uint64_t seed) : random_(seed, 0, "scenario") {}

  // The pattern with one alternative of each "<a|b|c>", which may nest. "$inputs" is the folder of
  // small input files.
  std::string fill(std::string_view pattern);
  // Any registered kind but the tests' own. One that a table of patterns lacks is an error, so that
  // no new model escapes the draw.
  std::string kind_of(std::string_view category);
  std::uint32_t below(std::size_t count) {
    return random_.below(static_cast<std::uint32_t>(count));
  }
  bool chance(double probability) { return random_.chance(probability); }

 private:
  Random random_;
};

using Patterns = std::map<std::string, std::string>;  // by kind
const std::string& pattern_for(const Patterns& patterns, const std::string& kind);

}  // namespace netweave::test
