#pragma once

#include <cstdint>

#include "core/kernel/arrival.hpp"

namespace netweave {

// The software on a host, as its NIC sees it.
class HostClient {
 public:
  virtual ~HostClient() = default;

  // Called at time zero, if Host::start_client was called.
  virtual void on_start() = 0;
  // Called once for each call of Host::wake_client_at.
  virtual void on_wake() = 0;
  // Delivers what another host's client sent with Host::signal.
  virtual void on_signal(const Arrival& arrival) = 0;
  // Called when a whole message has arrived on the workload's connection with that tag.
  virtual void on_delivered(std::uint32_t workload, std::uint32_t tag) = 0;
  // Called at a message's sender when the whole message has been acknowledged.
  virtual void on_acknowledged(std::uint32_t workload, std::uint32_t tag) = 0;
};

}  // namespace netweave
