#pragma once

#include "net/circuits/circuit_table.hpp"
#include "net/faults/fault.hpp"
#include "net/switch/switch.hpp"
#include "net/trees/tree.hpp"

namespace netweave {

// A switch at the end of circuits that change. It knows their schedule, and starts a frame only if
// all of it will arrive while the circuit is lit. The port of a dark circuit counts as busy, so its
// queues, and its pause frames, wait as they would for a long packet.
class GatedSwitch final : public Switch {
 public:
  // `faults` are those of any links.
  GatedSwitch(Wiring wiring, const SwitchModel& model, const SwitchPlan& plan, const Routes& routes,
              const TrafficFacts& traffic, std::uint64_t seed, std::span<const LinkFault> faults);

  void on_start() override;
  void on_arrival(Arrival& arrival) override;
  void on_timer(Time now, std::uint8_t kind, std::uint32_t index) override;

 private:
  static constexpr std::uint8_t kRewiring = kFirstDerivedTimer;

  struct Gate {
    const CircuitCable* cable;
    Time guard;      // from the last start of a frame until the circuit goes dark
    Time opens = 0;  // these two are of its present or next span
    Time closes = 0;
  };

  // Gates move only when the switch has something to do, so an idle fabric has no events.
  void close_gates(Time now);
  void empty_retired_ports(Time now);

  const CircuitTable& table_;
  std::size_t first_gated_;
  std::vector<Gate> gates_;  // by port, from that one
  Time next_closing_ = 0;
};

// Whether the node's circuits change. It then refuses to be part of a reduction tree.
bool needs_gates(const Topology& topology, NodeId node, const FaultPlan& faults,
                 const TreeTable& trees);

}  // namespace netweave
