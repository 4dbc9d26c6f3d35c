#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/units.hpp"

// What an operator could see of a run. The playbook gets nothing else, so this is the one place
// that must keep out the scenario's faults, their events, and the simulator's own verdict.
namespace netweave::playbook {

struct Span {
  Time from = 0;
  Time until = 0;

  [[nodiscard]] Time length() const { return until - from; }
};

struct SeenNode {
  std::string name;
  bool is_host = false;
  bool is_scale_up = false;
  int tier = 0;  // 0 for a host and all else in a server, 1 for a leaf, and so on
  std::vector<std::size_t> ports;
  // The switches' ports that lead to it, or to the NIC that it shares.
  std::vector<std::size_t> last_hops = {};
  std::set<std::int64_t> jobs = {};  // the workloads that have connections from it

  [[nodiscard]] bool is_switch() const { return tier > 0; }
};

// When a circuit's controller had it dark.
struct SeenCircuit {
  std::vector<Span> dark;  // from being set until being lit
  Time period = 0;         // of a rotor
  double duty = 1;         // the share of that in which it is lit
};

// The counters of one direction of a link, with its neighbour as LLDP would name it.
struct SeenPort {
  std::size_t src = 0;
  std::size_t dst = 0;
  std::size_t reverse = 0;
  std::int64_t number = 0;
  Rate rate = 0;  // as designed
  Time delay = 0;
  Bytes tx_bytes = 0;
  Bytes max_queue = 0;
  std::int64_t wire_errors = 0;  // frames that did not arrive whole, for whatever reason
  std::int64_t own_drops = 0;    // all that the node dropped itself
  std::int64_t discards = 0;     // for want of buffer
  std::int64_t headroom_discards = 0;
  std::int64_t watchdog_discards = 0;
  std::int64_t trims = 0;
  std::int64_t marks = 0;
  Time paused = 0;
  std::optional<SeenCircuit> circuit;

  [[nodiscard]] bool rotates() const { return circuit && circuit->period > 0; }
  [[nodiscard]] double capacity(Time span) const {
    return bytes_in(static_cast<double>(span), static_cast<double>(rate));
  }
};

// Flows within a server are left out, since they do not enter the fabric.
struct SeenFlow {
  std::size_t src = 0;
  std::size_t dst = 0;
  Bytes bytes = 0;
  Time start = kNever;
  Time end = kNever;  // delivery, or else the end of the run
  bool is_delivered = false;
  bool is_connection = false;  // which may be idle between its start and end
};

struct SeenPause {
  std::size_t port = 0;
  Time from = 0;
  Time until = 0;
};

// One rank's part in one iteration.
struct SeenRankStep {
  std::size_t host = 0;
  std::int64_t step = 0;
  Time compute = 0;
};

struct SeenWorkload {
  std::string name;
  Bytes bytes = 0;
  Time start = kNever;
  Time end = kNever;
  bool is_finished = true;
  std::int64_t steps = 0;
  // For each operation, the buffer sizes summed over all ranks and calls. No algorithm changes
  // them.
  std::map<std::string, double> collective_bytes;
  std::vector<SeenRankStep> rank_steps;  // of a long job, only the first steps
};

// What was meant to be built.
struct Design {
  using Cable = std::pair<std::string, std::string>;

  Bytes packet = 0;           // the largest
  Bytes scale_up_unit = 0;    // the largest transfer within a server
  bool is_scheduled = false;  // a last hop's queue then includes what waits at other leaves
  bool uses_credits = false;
  bool spreads_packets = false;  // of each flow, over all equal paths
  // Whether a flow that leaves a switch upwards is as likely to take one link as another.
  bool hashes_fairly = false;
  bool has_fixed_rates = false;  // at which some workload sends, whatever the network does
  bool has_groups = false;
  std::int64_t routers_per_group = 0;         // of a dragonfly without spines
  std::vector<std::int64_t> pipeline_stages;  // by workload; 0 where it does not say
  // The planned cables are absent if the topology's file has gone or changed.
  std::optional<std::vector<Cable>> cables;
};

// One row of the telemetry, by port.
struct Interval {
  Time start = 0;
  Time end = 0;
  const std::int64_t* tx_bytes = nullptr;
  const std::int64_t* max_queue = nullptr;
  const std::int64_t* drops = nullptr;
  const std::int64_t* paused = nullptr;

  [[nodiscard]] Time length() const { return end - start; }
};

struct Observations {
  using Visit = std::function<void(const Interval&)>;

  Time duration = 0;
  Design design;
  std::vector<SeenNode> nodes;
  std::vector<SeenPort> ports;  // the rows of /links
  std::vector<SeenFlow> flows;
  std::vector<SeenPause> pauses;
  std::vector<Time> watchdog_trips;
  std::vector<SeenWorkload> workloads;
  bool reduces_in_switches = false;  // in some collective
  bool has_servers = false;
  bool has_connections = false;  // as jobs and collectives have
  bool has_telemetry = false;
  // A flow run shows only the bytes of its ports, and their other counters are left at zero. Its
  // zoom is not read, as the checks compare counters over the whole run.
  bool has_packets = true;
  // Reads the telemetry anew, a block at a time, as it may not fit in memory.
  std::function<void(const Visit&)> for_each_interval;

  [[nodiscard]] const SeenNode& src(std::size_t port) const { return nodes[ports[port].src]; }
  [[nodiscard]] const SeenNode& dst(std::size_t port) const { return nodes[ports[port].dst]; }
  [[nodiscard]] bool joins_switches(std::size_t port) const {
    return src(port).is_switch() && dst(port).is_switch();
  }
  [[nodiscard]] bool is_last_hop(std::size_t port) const {
    return src(port).is_switch() && !dst(port).is_switch();
  }
  [[nodiscard]] bool is_scale_up(std::size_t port) const {
    return src(port).is_scale_up || dst(port).is_scale_up ||
           (src(port).is_host && dst(port).is_host && has_servers);
  }
  // Names a port, as in "leaf0 -> spine1 (port 5)".
  [[nodiscard]] std::string name_of(std::size_t port) const;
};

// Throws an hdf5::Error, or std::out_of_range where the tables do not fit each other.
Observations observe(const std::string& path);

}  // namespace netweave::playbook
