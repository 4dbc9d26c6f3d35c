#pragma once

#include <span>

#include "net/fabric_plan.hpp"
#include "transport/profile.hpp"

namespace netweave {

// A lower bound on the time from a flow's start to its last ACK, without telemetry bytes. A lone
// flow on one path with no congestion control takes exactly this long. Where packets can be lost
// the last ACK need not queue behind the others, and the bound allows for that.
Time ideal_time(Bytes bytes, std::span<const Hop> hops, const TransportProfile& profile,
                bool can_lose_acks);

}  // namespace netweave
