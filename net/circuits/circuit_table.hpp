#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/settings.hpp"
#include "net/topology.hpp"

namespace netweave {

// A circuit that is set at some time of the run. Each is a cable of the topology, with ports of its
// own, although those that are never set together may share a transceiver.
struct CircuitCable {
  struct End {
    NodeId node = 0;
    std::uint32_t optical_port = 0;
    PortId port = 0;
  };
  // It is dark from `set` until `lit`.
  struct Span {
    Time set = kForever;
    Time lit = kForever;
    Time until = kForever;
  };

  End one;
  End other;
  std::vector<Span> spans = {};  // ascending; under a period, those that are set in the first
};

// The circuits of a topology, and when each is lit.
struct CircuitTable {
  // Null for a port with an ordinary cable.
  [[nodiscard]] const CircuitCable* find(NodeId node, PortId port) const;
  [[nodiscard]] const CircuitCable* find(const Link& way) const {
    return find(way.src, way.src_port);
  }
  // The first span that ends after `time`, or else one that never begins.
  [[nodiscard]] CircuitCable::Span span_after(const CircuitCable& cable, Time time) const;
  // The share of a period in which bits can enter the circuit and arrive; 1 without a period.
  [[nodiscard]] double duty(const CircuitCable& cable) const;
  // Of a packet that comes at any time to the idle circuit, if that is lit once in a period.
  [[nodiscard]] double mean_wait(const Link& circuit) const;
  // The most that a packet on a detour and its reply wait for circuits to come round.
  [[nodiscard]] Time longest_waits() const { return 3 * period; }

  Settings settings;
  LinkSpec link;
  Time dark = 0;
  Time period = 0;
  // Without a period, the times after 0 at which a circuit is set, lit or taken away.
  std::vector<Time> changes = {};
  std::map<std::string, Time> assumed_ends = {};  // by workload
  std::vector<CircuitCable> cables = {};
  std::vector<HostId> first_host = {};  // by block
  // These are by node. A node's circuits have its last ports.
  std::vector<std::uint32_t> block_of = {};
  std::vector<std::uint32_t> optical_ports = {};
  std::vector<std::vector<std::uint32_t>> cables_at = {};
};

bool is_circuit(const Topology& topology, const Link& link);
// The rates of the ports that a node really has: one for each optical port, not for each circuit.
std::vector<Rate> physical_ports(const Topology& topology, NodeId node);
// The graph that has only the first setting's circuits or, under a period, all at their mean rates.
Topology as_first_set(const Topology& topology);

}  // namespace netweave
