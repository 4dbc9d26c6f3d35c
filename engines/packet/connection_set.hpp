#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "collectives/library.hpp"
#include "engines/cluster.hpp"
#include "engines/packet/transport_set.hpp"
#include "engines/packet/tree_set.hpp"
#include "net/fabric.hpp"
#include "transport/connection.hpp"
#include "transport/nics/host_nics.hpp"

namespace netweave {

// What the workloads declare to the packet engine: their transports, connections and agents.
class ConnectionSet {
 public:
  struct Placement {
    HostId host;
    std::uint32_t workload;
    std::unique_ptr<Agent> agent;
  };

  // `cluster` must outlive it.
  ConnectionSet(Cluster& cluster, std::int64_t most_connections);

  // Gives a job something other than its library to call, and takes the library over.
  using Intercept = std::function<std::unique_ptr<CallService>(std::unique_ptr<Library>)>;

  [[nodiscard]] std::unique_ptr<Network> network_for(std::uint32_t workload,
                                                     Intercept intercept = {});

  [[nodiscard]] const ConnectionTable& table() const { return table_; }
  ConnectionTable& table() { return table_; }
  [[nodiscard]] const TrafficFacts& facts() const { return facts_; }
  [[nodiscard]] const TransportSet& transports() const { return transports_; }
  [[nodiscard]] bool uses_signals() const { return uses_signals_; }
  // Across MPI ranks an agent may be null until the next function is called.
  [[nodiscard]] std::span<const Placement> placements() const { return placements_; }
  // Makes the agents that this rank runs, and drops all others.
  void keep_own_agents(const Split& split);
  std::vector<Placement> take_agents() { return std::move(placements_); }

  // Gives each connection its profile. It is called once, when the faults are known.
  const TrafficFacts& gather_facts(const FaultPlan& faults);
  void set_timers(const Fabric& fabric, const FaultPlan& faults);

 private:
  class PacketNetwork;
  struct Serials {
    std::uint32_t data = 0;
    std::uint32_t other = 0;
  };

  Cluster& cluster_;
  std::int64_t most_connections_;
  const FabricPlan& fabric_;
  ConnectionTable table_;
  TransportSet transports_;
  std::unique_ptr<TreeSet> trees_;  // null until a workload asks for a tree
  std::vector<Placement> placements_;
  std::vector<Network::AgentMaker> makers_;  // for the placements without agents, in their order
  HostNics nics_;
  std::vector<Serials> serials_;  // by node
  TrafficFacts facts_;
  bool uses_signals_ = false;
};

}  // namespace netweave
