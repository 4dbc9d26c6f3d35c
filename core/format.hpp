#pragma once

// g++ 12 has no <format>; this is the one place that says where fmt::format comes from.
#include <spdlog/fmt/fmt.h>  // IWYU pragma: export
