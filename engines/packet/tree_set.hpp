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
  // The last three must outlive it.
  TreeSet(const Settings& scenario, const FabricPlan& fabric, TransportSet& transports,
          ConnectionTable& table);

  // As Network::connect_tree.
  std::vector<ConnectionId> connect(const TreeRequest& request, std::uint32_t workload,
                                    std::uint8_t traffic_class);
  // Once all are connected and the workloads' own timeouts are set.
  void finish();

 private:
  struct Sending {
    TransportProfile profile;
    std::uint32_t row;  // of the table's profiles
  };

  [[nodiscard]] bool are_joined_by_network(HostId one, HostId other) const;
  void expect_traffic(const Tree& tree, std::uint32_t workload);
  std::uint32_t profile_for(const Tree& tree, std::uint32_t workload, const TransportProfile& base);
  void warn_if_lossy(const Tree& tree) const;

  const FabricPlan& fabric_;
  TransportSet& transports_;
  ConnectionTable& table_;
  TreePlanner planner_;
  // By workload, whether it is in a server, its payload, and whether it resends.
  std::map<std::tuple<std::uint32_t, bool, Bytes, bool>, Sending> sendings_;
};

}  // namespace netweave
