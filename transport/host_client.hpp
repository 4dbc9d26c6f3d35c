#pragma once

#include <cstdint>

#include "core/kernel/arrival.hpp"

namespace netweave {

// The software on a host, as its NIC sees it.
class HostClient {
 public:
  virtual ~HostClient() = default;

  // At time zero, if it has asked for that with Host::start_client.
  virtual void on_start() = 0;
  // Once for each call of Host::wake_client_at.
  virtual void on_wake() = 0;
  // What another host's client sent with Host::signal.
  virtual void on_signal(const Arrival& arrival) = 0;
  // A message of that workload's connection with that tag is whole at this host.
  virtual void on_delivered(std::uint32_t workload, std::uint32_t tag) = 0;
  // The same at the message's sender, when it learns of that.
  virtual void on_acknowledged(std::uint32_t workload, std::uint32_t tag) = 0;
};

}  // namespace netweave
