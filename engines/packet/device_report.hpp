#pragma once

#include <string>
#include <vector>

#include "core/results/run_records.hpp"
#include "net/links/device.hpp"
#include "net/topology.hpp"

namespace netweave {

struct World;

// What the devices and their agents have to say once a run has ended, apart from the links' and the
// connections' counters.
struct DeviceReport {
  using AgentName = std::pair<HostId, std::uint32_t>;  // a host and a workload

  // Of the devices that this MPI rank has.
  static DeviceReport of(const World& world);
  // Adds another rank's.
  void add(const DeviceReport& other, const Topology& topology);

  static void fields(auto& self, auto& archive) {
    archive(self.packets, self.buffered_bytes, self.pause_response, self.first_mark,
            self.first_echo, self.has_work_left, self.tree_losses, self.held_back, self.at_work,
            self.waits);
  }

  PacketTotals packets;  // without those on links, or what the connections count
  Bytes buffered_bytes = 0;
  Time pause_response = kNever;
  Time first_mark = kForever;
  Time first_echo = kForever;
  bool has_work_left = false;
  // The lists ascend by node.
  std::vector<TreeLoss> tree_losses;
  std::vector<LinkId> held_back;  // links with packets that flow control stops
  std::vector<AgentName> at_work;
  std::vector<std::pair<AgentName, std::string>> waits;  // of the first few of those
};

}  // namespace netweave
