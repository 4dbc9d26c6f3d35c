#pragma once

#include <span>

#include "net/topology.hpp"

namespace netweave {

struct Bisection {
  double rate = 0;              // bits per second, one way
  bool is_exact = false;        // otherwise another halving of the hosts may be narrower
  double oversubscription = 0;  // 0 where nothing crosses the cut
};

// `half` is one side of the cut; empty means the lower-numbered half of the hosts.
Bisection measure_bisection(const Topology& network, std::span<const HostId> half);

}  // namespace netweave
