#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "core/engine.hpp"
#include "engines/packet/connection_set.hpp"
#include "engines/packet/device_report.hpp"
#include "engines/packet/packet_host.hpp"
#include "engines/packet/packet_trace.hpp"
#include "engines/packet/probes.hpp"
#include "net/fabric.hpp"

namespace netweave {

// The packet engine's devices and hosts, built and wired together.
struct World {
  // Both arguments must outlive the world, which takes the agents out of `connections`.
  World(const Cluster& described, ConnectionSet& connections);

  [[nodiscard]] const PacketHost& host(HostId id) const { return *host_at[id]; }
  // These three cover all MPI ranks, and so make exchanges.
  [[nodiscard]] Activity activity() const;
  [[nodiscard]] bool has_work_left() const;
  // The time of the last thing that happened, apart from timers that came to nothing.
  [[nodiscard]] Time last_activity(Time last_arrival) const;
  // Once the run has ended.
  [[nodiscard]] DeviceReport report() const {
    return gathered ? *gathered : DeviceReport::of(*this);
  }

  const Cluster& cluster;
  const Settings& scenario;
  const FabricPlan& plan;
  const std::vector<WorkloadEntry>& workloads;
  const FaultPlan& faults;
  ConnectionSet& traffic;
  Fabric fabric;
  std::deque<PacketHost> hosts;
  std::vector<PacketHost*> host_at;  // by node; null for a switch, or a host of another rank
  Probes probes;
  PacketTrace packet_trace;
  Time stall_horizon = 0;
  std::optional<DeviceReport> gathered;  // from all MPI ranks, in place of the devices
};

}  // namespace netweave
