#pragma once

#include <string>

#include "net/links/physical_layer.hpp"

namespace netweave {

class FabricPlan;

// Where a lone packet's time goes on the network's longest route, from its first bit leaving one
// host to its last bit reaching the other.
struct LatencyBudget {
  std::string src;
  std::string dst;
  int hops = 0;
  Bytes packet = 0;
  DelayParts links;
  Time switching = 0;
  Time serialisation = 0;

  [[nodiscard]] Time total() const {
    return links.cable + links.serdes + links.optics + links.fec + links.encryption + switching +
           serialisation;
  }
};

// `packet` is its size on the wire, before any link's own overhead.
LatencyBudget latency_budget(const FabricPlan& plan, Bytes packet);

}  // namespace netweave
