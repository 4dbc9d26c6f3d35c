#pragma once

#include <string>

#include "tools/sweep/study/study.hpp"

namespace netweave::sweep {

// In its full or its small form. Throws an InputError that names the line of any fault.
Study read_study(const std::string& path, bool is_small);

}  // namespace netweave::sweep
