#pragma once

#include <cstdint>
#include <limits>

namespace netweave {

using NodeId = std::uint32_t;
using HostId = NodeId;         // a node that is an endpoint
using LinkId = std::uint32_t;  // one direction of a link
using PortId = std::uint16_t;  // counted within a node
using ConnectionId = std::uint32_t;
using ProcessId = std::uint32_t;  // one of the kernel's logical processes

inline constexpr std::uint32_t kNoId = std::numeric_limits<std::uint32_t>::max();
inline constexpr int kTrafficClasses = 8;

}  // namespace netweave
