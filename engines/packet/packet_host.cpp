#include "engines/packet/packet_host.hpp"

#include <algorithm>
#include <functional>

namespace netweave {

PacketHost::PacketHost(const Cluster& cluster, Host& nic, Time signal_delay)
    : AgentRuntime(cluster, nic.id(), nic.clock()), nic_(nic), signal_delay_(signal_delay) {
  nic.set_client(*this);
}

void PacketHost::schedule(const Wake& wake) {
  ++pending_wakes_;
  add_wake(wake);
}

// Signals that arrive at the same instant have no defined order. So each arrives a picosecond early
// and only schedules a wake, and wakes are ordered.
void PacketHost::signal(HostId to, const Wake& wake) {
  ++pending_wakes_;
  const Time time = wake.time + signal_delay_;
  nic_.signal(to, time - 1).store(Wake{time, wake.workload, wake.token});
}

void PacketHost::add_wake(const Wake& wake) {
  check_wake(wake);
  wakes_.push_back(wake);
  std::ranges::push_heap(wakes_, std::greater{});
  nic_.wake_client_at(wake.time);
}

void PacketHost::on_wake() {
  std::ranges::pop_heap(wakes_, std::greater{});
  const Wake due = wakes_.back();
  wakes_.pop_back();
  --pending_wakes_;
  last_wake_ = now();
  wake(due.workload, due.token);
}

}  // namespace netweave
