#include "engines/flow/flow_hosts.hpp"

namespace netweave {

// NOLINTNEXTLINE(misc-multiple-inheritance): an EventHandler holds no state
class FlowHosts::FlowHost final : public EventHandler, public AgentRuntime {
 public:
  static constexpr std::uint32_t kAllWorkloads = kNoId;

  FlowHost(FlowHosts& hosts, HostId id)
      : AgentRuntime(hosts.cluster_, id, hosts.scheduler_.now()), hosts_(hosts) {}

  void schedule(const Wake& wake) override {
    check_wake(wake);
    ++hosts_.pending_wakes_;
    hosts_.scheduler_.add(wake.time, *this, wake.workload, wake.token);
  }

  void prefetch() const override { prefetch_agent(); }

  void on_event(std::uint32_t workload, std::uint32_t token) override {
    --hosts_.pending_wakes_;
    hosts_.note_activity();
    if (workload == kAllWorkloads) {
      start_all();
    } else {
      wake(workload, token);
    }
  }

 private:
  void send(ConnectionId connection, Bytes bytes, Bytes framing) override {
    hosts_.messages_->send(connection, bytes, framing);
  }

  void signal(HostId to, const Wake& wake) override {
    if (FlowHost* host = hosts_.hosts_[to].get())
      host->schedule({wake.time + hosts_.signal_delay_, wake.workload, wake.token});
  }

  FlowHosts& hosts_;
};

FlowHosts::FlowHosts(const Cluster& cluster, Scheduler& scheduler)
    : cluster_(cluster), scheduler_(scheduler), hosts_(cluster.plan.topology().nodes().size()) {}

FlowHosts::~FlowHosts() = default;

void FlowHosts::attach(HostId host, std::uint32_t workload, std::unique_ptr<Agent> agent) {
  if (!hosts_[host]) hosts_[host] = std::make_unique<FlowHost>(*this, host);
  hosts_[host]->attach(workload, std::move(agent));
}

void FlowHosts::start(FlowMessages& messages, Time signal_delay) {
  messages_ = &messages;
  signal_delay_ = signal_delay;
  for (const auto& host : hosts_) {
    if (host) host->schedule({0, FlowHost::kAllWorkloads, 0});
  }
}

AgentRuntime* FlowHosts::at(HostId host) const { return hosts_[host].get(); }

}  // namespace netweave
