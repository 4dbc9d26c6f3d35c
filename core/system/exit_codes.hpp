#pragma once

namespace netweave {

inline constexpr int kExitSuccess = 0;
inline constexpr int kExitInternalError = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitWorkLeft = 3;
inline constexpr int kExitExpectationMissed = 4;
inline constexpr int kExitSignalBase = 128;

}  // namespace netweave
