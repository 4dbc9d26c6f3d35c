#pragma once

#include <cstdint>

#include "core/units.hpp"

// At rates such as 2,880 Gb/s a packet does not take a whole number of picoseconds. Events happen
// at the next whole one and carry their `lead`: how much earlier the exact instant was. So
// rounding never adds up, along a link or along a path.
namespace netweave {

__extension__ using Wide = __int128;

using Lead = std::uint16_t;  // in 65,536ths of a picosecond
inline constexpr int kFineBits = 16;
inline constexpr Lead kLongestLead = 0xffff;

class ByteClock {
 public:
  ByteClock() = default;
  explicit ByteClock(Rate rate)
      : per_byte_(static_cast<std::int64_t>(((Wide{8 * kSecond} << 32) + (rate / 2)) / rate)) {}

  // In the unit of Lead.
  [[nodiscard]] std::int64_t fine_duration(Bytes bytes) const {
    return static_cast<std::int64_t>((Wide{bytes} * per_byte_) >> (32 - kFineBits));
  }
  [[nodiscard]] bool is_faster_than(const ByteClock& other) const {
    return per_byte_ < other.per_byte_;
  }

 private:
  std::int64_t per_byte_ = 0;  // picoseconds, with 32 binary places
};

struct FineInstant {
  Time time = 0;
  Lead lead = 0;

  [[nodiscard]] FineInstant after(std::int64_t fine_duration) const {
    const std::int64_t from_time = fine_duration - lead;
    return {time + ((from_time + kLongestLead) >> kFineBits), static_cast<Lead>(-from_time)};
  }
};

}  // namespace netweave
