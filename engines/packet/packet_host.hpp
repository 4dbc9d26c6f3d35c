#pragma once

#include <vector>

#include "engines/agent_runtime.hpp"
#include "transport/host.hpp"

namespace netweave {

// Joins a host's agents to its NIC and to the kernel's timers.
class PacketHost final : public AgentRuntime, public HostClient {
 public:
  PacketHost(const Cluster& cluster, Host& nic, Time signal_delay);

  [[nodiscard]] const Host& nic() const { return nic_; }
  [[nodiscard]] Time last_wake() const { return last_wake_; }
  // A signal raises this count at its sender and lowers it at its receiver, so only the sum over
  // all hosts is meaningful.
  [[nodiscard]] std::int64_t pending_wakes() const { return pending_wakes_; }

 private:
  void send(ConnectionId connection, Bytes bytes, Bytes framing) override {
    nic_.send_message(connection, bytes, framing);
  }
  void schedule(const Wake& wake) override;
  void signal(HostId to, const Wake& wake) override;

  void on_start() override { start_all(); }
  void on_wake() override;
  void on_signal(const Arrival& arrival) override { add_wake(arrival.as<Wake>()); }
  void on_delivered(std::uint32_t workload, std::uint32_t tag) override { deliver(workload, tag); }
  void on_acknowledged(std::uint32_t workload, std::uint32_t tag) override {
    acknowledge(workload, tag);
  }

  void add_wake(const Wake& wake);

  Host& nic_;
  Time signal_delay_;
  std::vector<Wake> wakes_;  // a heap
  std::int64_t pending_wakes_ = 0;
  Time last_wake_ = 0;
};

}  // namespace netweave
