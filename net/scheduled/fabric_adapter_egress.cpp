// The part of FabricAdapter that gives credits, and puts what arrives back in order.
#include <algorithm>
#include <utility>

#include "net/scheduled/fabric_adapter.hpp"

namespace netweave {

void FabricAdapter::on_control_cell(const ControlCell& cell) {
  if (cell.kind == ControlCell::Kind::request) {
    on_request(cell);
  } else if (cell.kind == ControlCell::Kind::credit) {
    on_credit(voqs_[cell.voq.index], cell.bytes);
  } else {
    domain_->options.timeouts.add(id());
    Stream& stream = stream_of(cell.voq);
    place_of(stream, cell.number) = {static_cast<std::uint32_t>(cell.bytes), kNoId};
    deliver_due(stream);
  }
}

void FabricAdapter::on_request(const ControlCell& cell) {
  Stream& stream = stream_of(cell.voq);
  stream.crossing = cell.crossing;
  egress_at(cell.voq.exit).scheduler.request(stream.account, cell.bytes);
  schedule(cell.voq.exit);
}

FabricAdapter::Stream& FabricAdapter::stream_of(const VoqName& name) {
  const auto [entry, is_new] =
      stream_ids_.try_emplace((std::uint64_t{name.ingress} << 32U) | name.index, streams_.size());
  if (is_new) {
    Stream& stream = streams_.emplace_back(Stream{name});
    if ((domain_->options.unscheduled & class_bit(name.traffic_class)) == 0)
      stream.account = egress_at(name.exit).scheduler.open(name.traffic_class, entry->second);
  }
  return streams_[entry->second];
}

// Credits stop while the port's queue holds a round trip's worth, which keeps it busy until the
// data for the next credit comes. A lone VOQ may have half of the window, so three round trips.
FabricAdapter::Egress& FabricAdapter::egress_at(PortId port) {
  constexpr Bytes kRoundTripsOfAWindow = 6;
  if (egresses_.empty()) egresses_.resize(ports_.size());
  if (!egresses_[port]) {
    const ScheduledOptions& options = domain_->options;
    const Bytes round_trip =
        options.round_trip(domain_->layout, context_.rate(port), context_.largest_packet());
    egresses_[port] = std::make_unique<Egress>(
        Egress{{present_model().scheduling, options.credit,
                options.window.value_or(kRoundTripsOfAWindow * round_trip)},
               &present_model(),
               round_trip});
  }
  return *egresses_[port];
}

FabricAdapter::Stream::Place& FabricAdapter::place_of(Stream& stream, std::uint32_t number) {
  const std::int64_t place = widen(number, stream.early.first());
  while (!stream.early.holds(place)) stream.early.push({});
  return stream.early[place];
}

// Early packets wait in memory of their own. A pause for their sake could hold up the very packet
// that they wait for.
void FabricAdapter::on_cells(Arrival& arrival, CellTag tag) {
  auto& packet = arrival.as<Packet>();
  context_.remove(packet, kCellTag);
  Stream& stream = stream_of(tag.voq);
  const Source from{arrival.port, packet.traffic_class};
  if (tag.number != static_cast<std::uint32_t>(stream.early.first())) {
    place_of(stream, tag.number) = {tag.bytes, store().add(packet, from)};
    domain_->options.peak_reassembly.add(id(), reassembly_bytes_ += tag.bytes);
    return;
  }
  stream.early.drop_below(stream.early.first() + 1);
  settle(stream, tag.bytes);
  deliver(stream, packet, from, {now_, arrival.lead});
  deliver_due(stream);
}

void FabricAdapter::deliver_due(Stream& stream) {
  for (; !stream.early.empty() && stream.early.front().bytes != 0; stream.early.pop()) {
    const auto [bytes, index] = stream.early.front();
    settle(stream, bytes);
    if (index == kNoId) continue;
    reassembly_bytes_ -= bytes;
    PacketStore::Slot slot = store().remove(index);
    deliver(stream, slot.packet, slot.from, {now_, 0});
  }
  schedule(stream.name.exit);
}

// Its credit has kept room for a packet. One that needs none is dropped if a lossy class is full.
void FabricAdapter::deliver(const Stream& stream, Packet& packet, Source from, FineInstant now) {
  const PortId to = stream.name.exit;
  if (!passes_programs(packet, from, to, now_)) return;
  if (stream.account != kNoId) {
    admit_regardless(packet, from);
  } else if (!admit_unpaused(packet, from, to, now_)) {
    return;
  }
  queue_from_aside(packet, from, to, now);
}

void FabricAdapter::settle(const Stream& stream, Bytes bytes) {
  if (stream.account != kNoId) egresses_[stream.name.exit]->scheduler.settle(stream.account, bytes);
}

// Credits leave at the port's rate.
void FabricAdapter::schedule(PortId port) {
  if (egresses_.empty() || !egresses_[port]) return;
  Egress& egress = *egresses_[port];
  CreditScheduler& scheduler = egress.scheduler;
  if (scheduler.waiting() != 0 && egress.next_credit.time <= now_) {
    if (std::exchange(egress.model, &present_model()) != &present_model())
      scheduler.set_policy(present_model().scheduling);
    ClassMask open = 0;
    for (unsigned waiting = scheduler.waiting(); waiting != 0; waiting &= waiting - 1) {
      const int each = std::countr_zero(waiting);
      if (context_.queue_bytes(port, each) - egress.shown.at(each) < egress.queue_limit)
        open |= class_bit(each);
    }
    if (const auto credit = scheduler.next(open)) {
      FineInstant& next = egress.next_credit;
      if (next.time < now_) next = {now_, 0};
      next = next.after(ports_[port].clock.fine_duration(credit->bytes));
      next.time = std::max(next.time, now_ + 1);
      domain_->options.credits.add(id());
      const Stream& stream = streams_[credit->owner];
      if (stream.name.ingress == id()) {
        show_backlog(port, egress);
        on_credit(voqs_[stream.name.index], credit->total);
      } else {
        send_cell(stream.name.ingress,
                  {.kind = ControlCell::Kind::credit, .voq = stream.name, .bytes = credit->total},
                  stream.crossing);
      }
    }
  }
  show_backlog(port, egress);
  if (scheduler.waiting() != 0 && egress.next_credit.time > now_ &&
      !std::exchange(egress.has_timer, true))
    set_timer(egress.next_credit.time, kNextCredit, port);
}

// What waits for a port's credits counts as its queue, for marking and for telemetry.
void FabricAdapter::show_backlog(PortId port, Egress& egress) {
  const ClassMask waiting = egress.scheduler.waiting();
  for (unsigned left = waiting | std::exchange(egress.shown_classes, waiting); left != 0;
       left &= left - 1) {
    const int each = std::countr_zero(left);
    const Bytes backlog = egress.scheduler.backlog(each);
    if (const Bytes change = backlog - std::exchange(egress.shown.at(each), backlog); change != 0)
      add_backlog(port, each, change, now_);
  }
}

}  // namespace netweave
