#pragma once

#include <cstdint>

#include "core/ids.hpp"
#include "core/units.hpp"

namespace netweave {

// The counters of one traffic class on one direction of a link. Pause frames belong to no class.
struct ClassCounters {
  LinkId link = 0;
  std::uint8_t traffic_class = 0;
  Bytes tx_bytes = 0;
  std::int64_t tx_packets = 0;
  std::int64_t drops = 0;
  std::int64_t trims = 0;
  std::int64_t ecn_marks = 0;
  std::int64_t pauses = 0;
  Time paused = 0;

  [[nodiscard]] bool is_used() const { return (tx_packets | drops | trims | pauses) != 0; }
};

}  // namespace netweave
