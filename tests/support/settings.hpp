#pragma once

#include <string>
#include <string_view>

#include "core/io/yaml.hpp"
#include "core/settings.hpp"

namespace netweave::test {

inline Settings settings_from(std::string_view section, const std::string& yaml) {
  return {parse_yaml(yaml, Location::in("test.yaml")), section};
}

}  // namespace netweave::test
