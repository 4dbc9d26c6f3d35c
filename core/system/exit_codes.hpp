#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace netweave {

inline constexpr int kExitSuccess = 0;
inline constexpr int kExitInternalError = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitWorkLeft = 3;
inline constexpr int kExitExpectationMissed = 4;
inline constexpr int kExitSignalBase = 128;

// By exit code. The Python package knows these names, and none of the numbers.
inline constexpr auto kExitKinds = std::to_array<std::string_view>(
    {"success", "internal_error", "bad_input", "work_left", "expectation_missed"});

constexpr std::string_view kind_of_exit(int code) {
  return code >= kExitSignalBase ? "interrupted" : kExitKinds.at(code);
}

constexpr int exit_code_of(std::string_view kind) {
  const auto* found = std::ranges::find(kExitKinds, kind);
  return found == kExitKinds.end() ? kExitInternalError
                                   : static_cast<int>(found - kExitKinds.begin());
}

}  // namespace netweave
