#pragma once

#include <cstdint>
#include <string>

// Describes what the registry and the presets hold, for `list` and the reference page.
namespace netweave {

enum class Markup : std::uint8_t { plain, markdown };

// An empty `category` or `kind` means all. Throws an InputError for an unknown one.
std::string describe_catalogue(const std::string& category, const std::string& kind, Markup markup);

}  // namespace netweave
