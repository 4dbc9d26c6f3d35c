#pragma once

#include <algorithm>
#include <optional>

#include "core/fine_time.hpp"

namespace netweave {

// Each timeout in a row doubles the next, up to a point that keeps the sum far from overflow.
inline Time backed_off(Time timeout, int timeouts) {
  constexpr Wide kLongest = 3600 * kSecond;
  return static_cast<Time>(std::min(Wide{timeout} << std::min(timeouts, 60), kLongest));
}

// InfiniBand's local ACK timeout, from the exponent that verbs and NCCL_IB_TIMEOUT give. It is
// endless for 0, and NCCL takes values beyond its five bits to mean the same.
constexpr Time ib_timeout(std::int64_t exponent) {
  constexpr Time kUnit = 4096 * kNanosecond;
  return exponent == 0 || exponent > 31 ? kForever : kUnit << exponent;
}

// What a job sets on its own queue pairs, in place of the transport's values.
struct QueuePairTimer {
  std::optional<Time> timeout = {};
  std::optional<int> retries = {};

  bool operator==(const QueuePairTimer&) const = default;
};

struct RetransmissionTimer {
  Time timeout = kForever;
  int retries = 0;
  bool backs_off = true;

  // The wait that follows so many timeouts in a row.
  [[nodiscard]] Time after(int timeouts) const {
    return backs_off && timeout != kForever ? backed_off(timeout, timeouts) : timeout;
  }
  // How long a sender goes on trying without an answer.
  [[nodiscard]] Time retry_duration() const {
    Time total = 0;
    for (int timeouts = 0; timeouts <= retries && timeout != kForever; ++timeouts)
      total += after(timeouts);
    return total;
  }
};

}  // namespace netweave
