#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engines/packet/transport_set.hpp"
#include "engines/packet/tree_set.hpp"
#include "net/fabric.hpp"
#include "transport/connection.hpp"
#include "workloads/workload.hpp"

namespace netweave {

// A scenario's workloads with their transports, connections and agents.
class WorkloadSet {
 public:
  struct Job {
    std::string name;
    Settings settings;
    std::unique_ptr<Workload> workload;
  };
  struct Placement {
    HostId host;
    std::uint32_t workload;
    std::unique_ptr<Agent> agent;
  };

  // `fabric` must outlive it.
  WorkloadSet(const Settings& scenario, const FabricPlan& fabric);

  [[nodiscard]] std::span<const Job> jobs() const { return jobs_; }
  [[nodiscard]] const ConnectionTable& table() const { return table_; }
  ConnectionTable& table() { return table_; }
  [[nodiscard]] const TrafficFacts& facts() const { return facts_; }
  [[nodiscard]] const TransportSet& transports() const { return transports_; }
  [[nodiscard]] bool uses_signals() const { return uses_signals_; }
  std::vector<Placement> take_agents() { return std::move(placements_); }

  // Once, when the faults are known. It gives each connection its profile.
  const TrafficFacts& gather_facts(const FaultPlan& faults);
  void set_timers(const Fabric& fabric, const FaultPlan& faults);

 private:
  class Registrar;
  struct Serials {
    std::uint32_t data = 0;
    std::uint32_t aside = 0;
  };

  Settings scenario_;
  const FabricPlan& fabric_;
  ConnectionTable table_;
  TransportSet transports_;
  std::unique_ptr<TreeSet> trees_;  // once a workload asks for one
  std::vector<Job> jobs_;
  std::vector<Placement> placements_;
  std::vector<Serials> serials_;  // by node
  std::vector<bool> is_taken_;    // by node
  TrafficFacts facts_;
  bool uses_signals_ = false;
};

}  // namespace netweave
