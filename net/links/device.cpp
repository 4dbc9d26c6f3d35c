#include "net/links/device.hpp"

#include <algorithm>

namespace netweave {

Device::Device(Wiring wiring)
    : Node(wiring.id), ports_(std::move(wiring.ports)), details_(std::move(wiring.details)) {}

void Device::try_send(PortId id, Time now) {
  const Port& port = ports_[id];
  if (port.free_at <= now && port.pauses_to_send != 0) send_pause_frame(id, now);
  if (port.free_at <= now && port.eligible() != 0) serve(id, {now, 0});
  wake_when_free(id);
}

inline Device::Crossing Device::cross_at(Rate rate, Port& port, const PortSpec& spec, Bytes bytes,
                                         FineInstant start) {
  const ByteClock clock = rate == spec.rate ? port.clock : ByteClock(rate);
  if (start.time == port.free_at) start.lead = std::min(start.lead, port.free_lead);
  const FineInstant end = occupy(port, start, clock, bytes);
  const bool is_cut =
      spec.peer_cut_through != 0 && spec.peer_cut_through < bytes && rate == spec.rate;
  const FineInstant head = is_cut ? start.after(clock.fine_duration(spec.peer_cut_through)) : end;
  return {{head.time + port.transit, head.lead}, {end.time + port.transit, end.lead}, {}};
}

Device::Crossing Device::cross_impaired(PortId id, Bytes bytes, FineInstant start) {
  Port& port = ports_[id];
  PortDetail& detail = details_[id];
  const PortSpec& spec = detail.spec;
  Impairment& impairment = *detail.impairment;
  bytes += spec.cells.overhead(bytes);
  for (int attempt = 0;; ++attempt) {
    Crossing crossing =
        cross_at(impairment.rate_at(start.time, spec.rate), port, spec, bytes, start);
    if (impairment.is_down_between(start.time, port.free_at + spec.delay)) {
      crossing.loss = DropCause::link_down;
    } else if (impairment.corrupts(start.time, bytes)) {
      crossing.loss = DropCause::loss;
    }
    if (crossing.loss != DropCause::loss || attempt == spec.retries) return crossing;
    // Link-level retry: the far end discards everything until the replay that its NACK asks for.
    ++detail.totals.link_retries;
    start = {port.free_at + (2 * spec.delay), port.free_lead};
    last_replay_ = start.time;
  }
}

Device::Crossing Device::cross(PortId id, Bytes bytes, FineInstant start) {
  const PortDetail& detail = details_[id];
  bytes += detail.spec.frame_overhead;
  if (detail.impairment) [[unlikely]] {
    return cross_impaired(id, bytes, start);
  }
  return cross_at(detail.spec.rate, ports_[id], detail.spec, bytes, start);
}

// This function is flattened so that the Crossing stays in registers.
[[gnu::flatten]] void Device::transmit_slow_path(PortId id, const Packet& packet,
                                                 FineInstant start) {
  if (is_watched_) [[unlikely]] {
    transmit_watched(id, packet, start);
  } else {
    complete(id, packet, cross(id, packet.wire_bytes, start), start.time);
  }
}

void Device::transmit_watched(PortId id, const Packet& packet, FineInstant start) {
  const Bytes sent_before = ports_[id].tx_bytes;
  const Crossing crossing = cross(id, packet.wire_bytes, start);
  count(id, packet.traffic_class, &ClassCounters::tx_packets);
  count(id, packet.traffic_class, &ClassCounters::tx_bytes, ports_[id].tx_bytes - sent_before);
  if (tap_ != nullptr) tap_->on_send(packet, transmission(id, crossing, start.time));
  complete(id, packet, crossing, start.time);
}

Transmission Device::transmission(PortId id, const Crossing& crossing, Time start) {
  return {.port = id,
          .start = start,
          .last_attempt = std::max(start, std::exchange(last_replay_, 0)),
          .end = ports_[id].free_at,
          .arrival = crossing.head.time,
          .waited = std::exchange(waited_for_tap_, 0),
          .loss = crossing.loss};
}

inline void Device::complete(PortId id, const Packet& packet, const Crossing& crossing, Time now) {
  const Port& port = ports_[id];
  const PortSpec& spec = details_[id].spec;
  if (crossing.loss) [[unlikely]] {
    // A lost packet spends no credit, since real links recover it from their running totals.
    drop(id, packet, *crossing.loss);
    last_activity_ = now;
    return;
  }
  Packet& sent = post(port.peer_process, port.peer, port.peer_port, crossing.head).store(packet);
  sent.is_partly_here = crossing.head.time != crossing.tail.time;
  if (spec.credits != 0)
    spend_credit(id, packet.traffic_class, cost_of(packet, spec.credit_block), now);
}

void Device::drop(PortId port, const Packet& packet, DropCause cause) {
  LinkTotals& totals = details_[port].totals;
  ++totals.drops;
  ++totals.drops_by_cause[static_cast<std::size_t>(cause)];
  ++packets_dropped_;
  count(port, packet.traffic_class, &ClassCounters::drops);
  on_lost(packet);
  if (packet.extension != kNoId) locals().extensions.give(packet.extension);
  if (!packet.is_of_tree()) return;
  const TreeLoss loss{packet.expected, details_[port].spec.link, cause};
  if (std::ranges::find(tree_losses_, loss) == tree_losses_.end()) tree_losses_.push_back(loss);
}

void Device::count_mark(PortId port, const Packet& packet, Time now) {
  ++details_[port].ecn_marks;
  count(port, packet.traffic_class, &ClassCounters::ecn_marks);
  first_mark_ = std::min(first_mark_, now);
}

void Device::set_tap(Tap& tap) {
  tap_ = &tap;
  is_watched_ = true;
  for (Port& port : ports_) port.is_plain = false;
}

void Device::count_by_class() {
  is_watched_ = true;
  for (std::size_t port = 0; port < ports_.size(); ++port) {
    ports_[port].is_plain = false;
    for (std::uint8_t lane = 0; lane < kTrafficClasses; ++lane) {
      by_class_.push_back({details_[port].spec.link, lane});
    }
  }
}

void Device::list_class_counters(Time now, std::vector<ClassCounters>& rows) const {
  for (std::size_t index = 0; index < by_class_.size(); ++index) {
    ClassCounters row = by_class_[index];
    // A pause subtracts its start time and a resume adds its end, so an open pause needs `now`.
    if ((details_[index / kTrafficClasses].paused & class_bit(row.traffic_class)) != 0)
      row.paused += now;
    if (row.is_used()) rows.push_back(row);
  }
}

void Device::record(LinkEventKind kind, PortId port, unsigned traffic_class, Time now) {
  locals().events.push_back(
      {now, details_[port].spec.link, kind, static_cast<std::int8_t>(traffic_class)});
  last_activity_ = now;
}

LinkTotals Device::totals(PortId port, Time now) const {
  const PortDetail& detail = details_[port];
  LinkTotals totals = detail.totals;
  totals.tx_bytes = ports_[port].tx_bytes;
  totals.max_queue_bytes = std::max(totals.max_queue_bytes, detail.peak_queue_bytes);
  totals.ecn_marks = detail.ecn_marks;
  if (detail.paused != 0) totals.paused += now - detail.paused_since;
  return totals;
}

LinkSample Device::sample(PortId port, Time now) {
  PortDetail& detail = details_[port];
  const LinkTotals sum = totals(port, now);
  const LinkSample before = detail.sampled;
  detail.sampled = {sum.tx_bytes, 0, sum.ecn_marks, sum.drops, sum.paused};
  detail.totals.max_queue_bytes = sum.max_queue_bytes;
  ports_[port].known_peak = 0;
  return {sum.tx_bytes - before.tx_bytes,
          std::exchange(detail.peak_queue_bytes, ports_[port].queue_bytes),
          sum.ecn_marks - before.ecn_marks, sum.drops - before.drops, sum.paused - before.paused};
}

}  // namespace netweave
