#pragma once

// The seconds that one thread of the reference machine takes; see docs/performance.md.
namespace netweave::run_rates {

inline constexpr double kConnection = 1e-6;  // at set-up
inline constexpr double kHop = 250e-9;
inline constexpr double kTask = 150e-9;
// These two are the flow engine's.
inline constexpr double kCall = 5e-6;
inline constexpr double kMessage = 10e-6;

}  // namespace netweave::run_rates
