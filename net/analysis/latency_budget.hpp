#pragma once

#include <string>

#include "net/links/physical_layer.hpp"

namespace netweave {

class FabricPlan;

// Where a lone packet's time goes on the network's longest route, from one host posting it until
// the other knows that it has arrived.
struct LatencyBudget {
  std::string src;
  std::string dst;
  int hops = 0;
  Bytes packet = 0;
  DelayParts links;
  Time switching = 0;
  Time scheduling = 0;
  Time nics = 0;
  Time serialisation = 0;

  [[nodiscard]] Time total() const {
    return links.cable + links.serdes + links.optics + links.fec + links.encryption + switching +
           scheduling + nics + serialisation;
  }
};

// `packet` is its size on the wire, before any link's own overhead.
LatencyBudget latency_budget(const FabricPlan& plan, Bytes packet);

}  // namespace netweave
