#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.hpp"

namespace netweave {

// A scenario, or part of one, as a tree of text that remembers where each piece was written.
struct Config {
  enum class Shape : std::uint8_t { null, scalar, list, map };

  Shape shape = Shape::null;
  std::string key;               // its name in the map that holds it
  std::string text;              // of a scalar
  std::vector<Config> children;  // of a list or map
  Location where;

  static Config scalar(std::string text, Location where = {});
  static Config list(Location where = {});
  static Config map(Location where = {});

  [[nodiscard]] bool is_null() const { return shape == Shape::null; }
  [[nodiscard]] bool is_scalar() const { return shape == Shape::scalar; }
  [[nodiscard]] bool is_list() const { return shape == Shape::list; }
  [[nodiscard]] bool is_map() const { return shape == Shape::map; }

  // Of a map; nullptr when the key is absent.
  [[nodiscard]] const Config* find(std::string_view name) const;
  Config* find(std::string_view name);
  Config& set(std::string_view name, Config value);
  void erase(std::string_view name);
};

}  // namespace netweave
