#pragma once

#include <map>
#include <memory>
#include <optional>
#include <tuple>

#include "core/messaging.hpp"
#include "engines/packet/transport_set.hpp"
#include "net/trees/tree_planner.hpp"
#include "transport/connection.hpp"

namespace netweave {

// The workloads' reduction trees at set-up, with the transports that their sources use.
class TreeSet {
 public:
  // `fabric`, `transports` and `table` must outlive the set.
  TreeSet(const Settings& scenario, const FabricPlan& fabric, TransportSet& transports,
          ConnectionTable& table);

  // Implements Network::connect_tree.
  std::vector<ConnectionId> connect(const TreeRequest& request, std::uint32_t workload,
                                    std::uint8_t traffic_class);
  // Must be called after all trees are connected, and before the switches are built.
  void finish(const FaultPlan& faults, const Settings& reconvergence);
  // Must be called after the workloads' own timeouts are set.
  void set_timers();

 private:
  struct SourceProfile {
    TransportProfile profile;
    std::uint32_t row;  // index in the table's profiles
  };

  [[nodiscard]] bool are_joined_by_network(HostId one, HostId other) const;
  void expect_traffic(const Tree& tree, std::uint32_t workload);
  std::uint32_t profile_for(const Tree& tree, std::uint32_t workload, const TransportProfile& base);
  void warn_if_lossy(const Tree& tree) const;

  const FabricPlan& fabric_;
  TransportSet& transports_;
  ConnectionTable& table_;
  TreePlanner planner_;
  // The key is the workload, and the tree's `is_in_server`, `payload`, `recovers` and `is_atp`.
  std::map<std::tuple<std::uint32_t, bool, Bytes, bool, bool>, SourceProfile> source_profiles_;
};

}  // namespace netweave
