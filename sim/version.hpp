#pragma once

#include <string_view>

namespace netweave {

std::string_view version();

}  // namespace netweave
