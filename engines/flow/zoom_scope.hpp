#pragma once

#include <vector>

#include "engines/flow/fluid_fabric.hpp"

namespace netweave {

// The section `zoom`: which traffic runs as packets, and when.
class ZoomScope {
 public:
  // Throws an InputError for a workload or host that the cluster lacks.
  ZoomScope(const Settings& settings, const Cluster& cluster);
  // All traffic, by default without a span. It is for the zooms that the engine opens by itself.
  explicit ZoomScope(const Cluster& cluster, Period span = {kForever, kForever});

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Period& span() const { return span_; }
  // When the packets begin.
  [[nodiscard]] Time warm_up_start() const { return warm_up_start_; }

  // Throws an InputError if the chosen workloads and hosts have no connection in common.
  void check_traffic(const ConnectionTable& table) const;
  // Whether the connection is one of a chosen workload, to or from a chosen host.
  [[nodiscard]] bool follows(const Connection& connection) const;
  // Whether the whole group is in the zoom, so that its calls run as packets.
  [[nodiscard]] bool holds(std::uint32_t workload, const Communicator& group) const;
  // By link: whether the traffic that it follows, or its replies, can take it, as the routes stand.
  [[nodiscard]] std::vector<bool> links(FluidFabric& fabric) const;

 private:
  Settings settings_;
  Period span_;
  Time warm_up_start_;
  std::vector<bool> workloads_;
  std::vector<bool> hosts_;  // by node
  bool is_narrowed_;
};

}  // namespace netweave
