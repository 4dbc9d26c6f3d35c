#pragma once

#include <functional>

#include "core/results/run_records.hpp"
#include "engines/packet/world.hpp"

namespace netweave {

// Whether a workload's agent on a host may still send.
using IsAtWork = std::function<bool(HostId, std::uint32_t workload)>;

// Adds the rows of the nodes and the links, with no totals.
void collect_graph(const Topology& topology, RunRecords& results);

// What a device has counted at one port.
struct PortReport {
  static PortReport of(const Device& device, PortId port, Time now);
  void write_to(const Topology& topology, RunRecords& results) const;

  LinkId link = 0;    // that leaves the port
  LinkTotals totals;  // of that link, but with the peak_xoff_use of its reverse
};

// Reads the nodes, links, flows and packet totals off a world whose run has ended. A world that was
// gathered has given the first two already.
void collect_records(const World& world, std::int64_t packets_on_links, RunRecords& results,
                     const IsAtWork& is_at_work);

}  // namespace netweave
