#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

namespace netweave {

using Time = std::int64_t;   // picoseconds
using Bytes = std::int64_t;  // bytes
using Rate = std::int64_t;   // bits per second

inline constexpr Time kNanosecond = 1'000;
inline constexpr Time kMicrosecond = 1'000'000;
inline constexpr Time kMillisecond = 1'000'000'000;
inline constexpr Time kSecond = 1'000'000'000'000;
// Later than any event, yet small enough that a delay can be added to it.
inline constexpr Time kForever = std::numeric_limits<Time>::max() / 2;
// How results write a time that never came.
inline constexpr Time kNever = -1;

inline constexpr Bytes kKiB = 1024;
inline constexpr Bytes kMiB = 1024 * kKiB;
inline constexpr Rate kMbps = 1'000'000;
inline constexpr Rate kGbps = 1'000'000'000;

inline constexpr double kBitPicosPerByteSecond = 8e12;

// For thresholds and pacing. Links serialise with core/fine_time.hpp, which does not drift.
inline double bytes_in(double time, double rate) { return time * rate / kBitPicosPerByteSecond; }
inline Bytes bytes_in(Time time, Rate rate) {
  return std::llround(bytes_in(static_cast<double>(time), static_cast<double>(rate)));
}
inline double time_for(double bytes, double rate) { return bytes * kBitPicosPerByteSecond / rate; }
inline Time time_for(Bytes bytes, Rate rate) {
  return std::llround(time_for(static_cast<double>(bytes), static_cast<double>(rate)));
}

constexpr std::int64_t divide_up(std::int64_t value, std::int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

// An amount of buffer, in a unit that may follow the port it applies to.
struct Depth {
  enum class Unit : std::uint8_t { bytes, time_at_port_rate, bandwidth_delay_products };
  double amount = 0;
  Unit unit = Unit::bytes;

  // Bandwidth-delay products count whole packets of `packet` bytes, rounded up.
  [[nodiscard]] Bytes at(Rate rate, Time round_trip, Bytes packet) const {
    if (unit == Unit::bytes) return std::llround(amount);
    if (unit == Unit::time_at_port_rate) {
      return std::llround(bytes_in(amount, static_cast<double>(rate)));
    }
    const auto packets = static_cast<double>(divide_up(bytes_in(round_trip, rate), packet));
    return std::llround(std::ceil(amount * packets)) * packet;
  }
};

}  // namespace netweave
