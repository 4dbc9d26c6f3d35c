#pragma once

#include <span>

#include "net/fabric_plan.hpp"
#include "transport/profile.hpp"

namespace netweave {

struct Disruptions {
  bool losses = false;
  bool rerouting = false;
};

struct RoundTrip {
  std::span<const Hop> data;
  std::span<const Hop> acks;  // also listed from the sender on
};

// A lower bound on the time from a flow's start to its last ACK, without telemetry bytes. A lone
// flow on one path with no congestion control takes exactly this long. After a loss the last ACK
// need not queue behind the others, and after rerouting packets can overtake each other.
Time ideal_time(Bytes bytes, RoundTrip route, const TransportProfile& profile,
                Disruptions disruptions);

}  // namespace netweave
