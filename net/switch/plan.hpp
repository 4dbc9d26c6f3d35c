#pragma once

#include <vector>

#include "net/switch/ecn.hpp"
#include "net/switch/model.hpp"
#include "net/switch/virtual_lanes.hpp"

namespace netweave {

// In bytes of whole cells, for each class of one port.
struct PortBudget {
  EcnCurve ecn;
  Bytes limit = 0;  // static; 0 when it is dynamic
  double lossy_alpha = 0;
  double lossless_alpha = 0;
  Bytes reserve = 0;
  Bytes headroom = 0;
  Bytes xon_offset = 0;

  [[nodiscard]] Bytes threshold(double alpha, unsigned traffic_class, Bytes free) const {
    if (limit != 0) return traffic_class == kControlClass ? 2 * limit : limit;
    return static_cast<Bytes>(std::min(alpha * static_cast<double>(free), 1e18));
  }
};

// How a switch divides its buffer. Switches of one model and shape share a plan.
struct SwitchPlan {
  // Also warns of what operators get wrong.
  SwitchPlan(const SwitchModel& model, const std::vector<PortShape>& shapes,
             const TrafficFacts& traffic);

  VirtualLanes lanes;
  std::vector<PortBudget> ports;
  Bytes shared = 0;  // what reserves and headroom leave
  bool marks_at_enqueue = false;
  // For each shape of port that has traffic, the longest that a packet can wait, pauses aside.
  std::vector<std::pair<PortShape, Time>> longest_waits;
};

}  // namespace netweave
