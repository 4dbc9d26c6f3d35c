#pragma once

#include "core/random.hpp"
#include "net/flow_control.hpp"

namespace netweave {

// RED marking on the instantaneous length of one queue.
struct EcnCurve {
  Bytes kmin = kForever;
  Bytes kmax = kForever;
  double pmax = 0;

  bool marks(Bytes queue, Random& random) const {
    if (queue <= kmin) return false;
    return queue > kmax || random.uniform() * static_cast<double>(kmax - kmin) <
                               pmax * static_cast<double>(queue - kmin);
  }
};

// From the section "ecn", which is not off.
EcnCurve read_ecn(const Settings& ecn, Rate rate, bool leads_to_host, const TrafficFacts& traffic);

}  // namespace netweave
