#include "net/circuits/gated_switch.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/quantity.hpp"

namespace netweave {
namespace {

// The longest that a frame can take to cross, at the link's lowest rate and with all its replays.
Time longest_crossing(const PortDetail& port, Bytes frame, std::span<const LinkFault> faults) {
  const PortSpec& spec = port.spec;
  Rate rate = spec.rate;
  for (const LinkFault& fault : port.impairment ? faults : faults.first(0)) {
    if (fault.link == spec.link && fault.effect == LinkFault::Effect::degrade)
      rate = std::min(rate, fault.rate);
  }
  const Time once = time_for(frame + spec.frame_overhead, rate) + spec.delay;
  return once + (port.impairment ? spec.retries * (once + spec.delay) : 0);
}

}  // namespace

GatedSwitch::GatedSwitch(Wiring wiring, const SwitchModel& model, const SwitchPlan& plan,
                         const Routes& routes, const TrafficFacts& traffic, std::uint64_t seed,
                         std::span<const LinkFault> faults)
    : Switch(std::move(wiring), model, plan, routes, traffic, seed),
      table_(*model.network.circuits()),
      first_gated_(ports_.size() - table_.cables_at[id()].size()) {
  const Bytes frame = std::max(traffic.largest_packet, kLinkFrameBytes);
  for (const std::uint32_t index : table_.cables_at[id()]) {
    const CircuitCable& cable = table_.cables[index];
    const Time guard = longest_crossing(details_[first_gated_ + gates_.size()], frame, faults);
    gates_.push_back({&cable, guard});
    for (const auto& [set, lit, until] : cable.spans) {
      if (table_.period == 0 || until - lit >= guard) continue;
      table_.settings.fail(
          "", fmt::format("a circuit of {} is lit for {}, and a packet may need {} to cross it",
                          model.network.name(id()), format_time(until - lit), format_time(guard)));
    }
  }
}

void GatedSwitch::on_start() {
  Switch::on_start();
  for (const Time change : table_.changes) set_timer(change, kRewiring, 0);
}

void GatedSwitch::close_gates(Time now) {
  next_closing_ = kForever;
  for (std::size_t index = 0; index < gates_.size(); ++index) {
    Gate& gate = gates_[index];
    if (gate.closes <= now) {
      const CircuitCable::Span span = table_.span_after(*gate.cable, now + gate.guard - 1);
      gate.opens = span.lit;
      gate.closes = span.until == kForever ? kForever : span.until - gate.guard + 1;
      if (Port& port = ports_[first_gated_ + index]; port.free_at < span.lit) {
        port.free_at = span.lit;
        port.free_lead = 0;
      }
    }
    next_closing_ = std::min(next_closing_, gate.closes);
  }
}

void GatedSwitch::empty_retired_ports(Time now) {
  for (std::size_t index = 0; index < gates_.size(); ++index) {
    const auto port = static_cast<PortId>(first_gated_ + index);
    if (ports_[port].waiting != 0 && table_.span_after(*gates_[index].cable, now).set > now)
      reroute_queues(port, now);
  }
}

void GatedSwitch::on_arrival(Arrival& arrival) {
  if (arrival.time >= next_closing_) close_gates(arrival.time);
  Switch::on_arrival(arrival);
}

void GatedSwitch::on_timer(Time now, std::uint8_t kind, std::uint32_t index) {
  if (now >= next_closing_) close_gates(now);
  const bool rotates = table_.period != 0;
  if (kind == kPauseExpiry && rotates && index / kTrafficClasses >= first_gated_) {
    // A pause cannot be renewed in the dark, so it holds until a renewal could have come.
    PortDetail& detail = details_[index / kTrafficClasses];
    Time& until = detail.lane(index % kTrafficClasses).paused_until;
    until = std::max(until, gates_[(index / kTrafficClasses) - first_gated_].opens +
                                detail.spec.loop + detail.spec.pause_response);
  } else if (kind == kPortFree && !rotates && index >= first_gated_ &&
             gates_[index - first_gated_].opens == now) {
    // A circuit that is set again owes no resume from its earlier life.
    ports_[index].pauses_to_send &= details_[index].pausing_peer;
  }
  if (kind != kRewiring) Switch::on_timer(now, kind, index);
  // The last two can queue a packet that was routed before the change.
  if (!rotates && (kind == kRewiring || kind == kTailArrived || kind == kProgramOutput))
    empty_retired_ports(now);
}

bool needs_gates(const Topology& topology, NodeId node, const FaultPlan& faults,
                 const TreeTable& trees) {
  const CircuitTable* table = topology.circuits();
  if (table == nullptr || table->cables_at[node].empty() ||
      (table->period == 0 && (table->changes.empty() || faults.is_frozen)))
    return false;
  if (!trees.vertex_counts.empty() && trees.vertex_counts[node] != 0) {
    table->settings.fail("", fmt::format("change during the run, so {} cannot be part of a "
                                         "reduction tree; list one phase, or reduce in the hosts",
                                         topology.name(node)));
  }
  return true;
}

}  // namespace netweave
