#pragma once

#include <memory>
#include <vector>

#include "engines/agent_runtime.hpp"
#include "engines/flow/flow_messages.hpp"

namespace netweave {

// The hosts that have agents, under the flow engine.
class FlowHosts {
 public:
  // Both must outlive it.
  FlowHosts(const Cluster& cluster, Scheduler& scheduler);
  ~FlowHosts();

  void attach(HostId host, std::uint32_t workload, std::unique_ptr<Agent> agent);
  // Starts all agents at time zero.
  void start(FlowMessages& messages, Time signal_delay);

  // Returns null for a host without an agent.
  [[nodiscard]] AgentRuntime* at(HostId host) const;
  void note_activity() { last_activity_ = scheduler_.now(); }

  [[nodiscard]] std::int64_t pending_wakes() const { return pending_wakes_; }
  [[nodiscard]] Time last_activity() const { return last_activity_; }

  template <class Visit>
  void for_each(Visit visit) const {
    for (HostId host = 0; host < hosts_.size(); ++host) {
      if (const AgentRuntime* runtime = at(host)) visit(*runtime);
    }
  }

 private:
  class FlowHost;

  const Cluster& cluster_;
  Scheduler& scheduler_;
  FlowMessages* messages_ = nullptr;
  Time signal_delay_ = 0;
  std::vector<std::unique_ptr<FlowHost>> hosts_;  // by node
  std::int64_t pending_wakes_ = 0;
  Time last_activity_ = 0;
};

}  // namespace netweave
