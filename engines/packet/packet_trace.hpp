#pragma once

#include <memory>
#include <vector>

#include "core/results/run_observer.hpp"
#include "net/fabric.hpp"
#include "transport/connection.hpp"

namespace netweave {

// Taps the devices that the section `packet_trace` asks for, and gathers what they see.
class PacketTrace {
 public:
  PacketTrace(const Settings& scenario, const ConnectionTable& table, const Fabric& fabric);
  PacketTrace(const PacketTrace&) = delete;
  PacketTrace& operator=(const PacketTrace&) = delete;
  ~PacketTrace();

  // Passes on the packets since the last call, by time and then by link.
  void stream(RunObserver& observer);
  void add_warnings(std::vector<std::string>& warnings) const;

 private:
  class DeviceTap;
  struct Filter {
    std::vector<bool> flows;  // empty for all
    std::vector<bool> links;
    Time from = 0;
    Time until = 0;
  };

  Ranks ranks_;
  Filter filter_;
  std::int64_t most_rows_ = 0;
  std::int64_t rows_ = 0;
  Time cut_at_ = kNever;
  std::vector<std::unique_ptr<DeviceTap>> taps_;
  std::vector<TracedPacket> batch_;
};

}  // namespace netweave
