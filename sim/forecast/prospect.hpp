#pragma once

#include <optional>

#include "engines/packet/world.hpp"
#include "workloads/outlook.hpp"

namespace netweave {

// One workload's outlook, with what the scenario around it adds.
class Prospect {
 public:
  // `world` must outlive it. The bytes of a workload that names no demands are spread evenly over
  // its connections.
  Prospect(const World& world, std::uint32_t position);

  [[nodiscard]] const Outlook& outlook() const { return outlook_; }
  // The share of its work that comes before `stop.time`, if it works at an even pace. `duration`
  // is that of its rehearsal.
  [[nodiscard]] double share_before_stop(std::optional<double> duration) const;

 private:
  void spread_bytes(std::uint32_t position);
  [[nodiscard]] double time_of_busiest_host() const;

  const World& world_;
  const WorkloadEntry& entry_;
  Outlook outlook_;
};

// Returns kForever for a scenario without `stop.time`.
Time stop_time_of(const Settings& scenario);
// In picoseconds, through the host's ports into the network; zero for a host that has none.
double time_at_host(const World& world, HostId host, double bytes);

}  // namespace netweave
