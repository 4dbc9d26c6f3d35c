#pragma once

#include <span>

#include "net/topology.hpp"

namespace netweave {

// The bits per second, one way, of the narrowest cut between these hosts and all other hosts.
double min_cut(const Topology& network, std::span<const HostId> side);

}  // namespace netweave
