#include "core/config.hpp"

#include <algorithm>

namespace netweave {

Config Config::scalar(std::string text, Location where) {
  return {Shape::scalar, {}, std::move(text), {}, std::move(where)};
}

Config Config::list(Location where) { return {Shape::list, {}, {}, {}, std::move(where)}; }

Config Config::map(Location where) { return {Shape::map, {}, {}, {}, std::move(where)}; }

const Config* Config::find(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &Config::key);
  return found == children.end() ? nullptr : &*found;
}

Config* Config::find(std::string_view name) {
  const auto found = std::ranges::find(children, name, &Config::key);
  return found == children.end() ? nullptr : &*found;
}

Config& Config::set(std::string_view name, Config value) {
  value.key = name;
  if (Config* existing = find(name)) return *existing = std::move(value);
  return children.emplace_back(std::move(value));
}

void Config::erase(std::string_view name) {
  std::erase_if(children, [name](const Config& child) { return child.key == name; });
}

}  // namespace netweave
