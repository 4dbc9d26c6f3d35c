#pragma once

#include <functional>

#include "net/topologies/blueprint.hpp"

namespace netweave {

// Places a router from 0 to 1, for a cut at a half.
using RouterOrder = std::function<double(NodeId router)>;

// The first half of the hosts in that order whose cut has the least capacity, the earliest of
// equals. The plan's first cables are the hosts', one each, from the host to its router.
std::vector<HostId> narrowest_half(const Blueprint& plan, std::span<const RouterOrder> orders);

}  // namespace netweave
