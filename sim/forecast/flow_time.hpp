#pragma once

#include <optional>

#include "engines/flow/options.hpp"
#include "engines/flow/traced_demands.hpp"

namespace netweave {

// What the flow engine is likely to spend on calls, messages and trials. A zoom is not counted.
class FlowTime {
 public:
  explicit FlowTime(const World& world);

  // `share` is that of the workload which comes before the run stops.
  void add(const Outlook& outlook, const TracedDemands& traced, double share);
  // Returns nothing if the engine refuses one of the scenario's keys.
  [[nodiscard]] std::optional<double> seconds() const;

 private:
  FlowOptions options_;
  bool is_refused_ = false;
  double fluid_seconds_ = 0;
  double trial_hops_ = 0;
  double hops_ = 0;  // of the whole run, as packets
};

}  // namespace netweave
