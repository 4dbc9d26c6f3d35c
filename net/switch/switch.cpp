#include "net/switch/switch.hpp"

namespace netweave {

Switch::Switch(Wiring wiring, const SwitchModel& model, const SwitchPlan& plan,
               const Routes& routes, const TrafficFacts& traffic, std::uint64_t seed)
    : Device(std::move(wiring)),
      routes_(routes),
      policy_(model.routing.create({id(), seed, ports_, traffic.largest_packet, routes})),
      queues_(ports_.size() * kTrafficClasses),
      port_count_(ports_.size()),
      cell_(model.cell),
      paused_classes_(model.flow_control.kind == FlowControl::Kind::pfc
                          ? model.flow_control.lossless | plan.lanes.borrowed()
                          : 0),
      gives_credit_(model.flow_control.kind == FlowControl::Kind::credit),
      changes_lanes_(plan.lanes.change_at(id())),
      trail_bits_(trail_bits(ports_.size())),
      buffer_(plan),
      random_(seed, 0, "switch"),
      model_(model),
      lanes_(plan.lanes),
      last_lane_(changes_lanes_ ? queues_.size() : 0),
      seed_(seed),
      largest_packet_(traffic.largest_packet),
      used_classes_(traffic.classes) {
  add_programs(traffic);
  make_models(model, plan, {true, true, true});
}

// Returns nothing if a program has ended the packet's way here, or holds it.
std::optional<PortId> Switch::steer(Packet& packet, Source from, std::span<const PortId> candidates,
                                    Time now) {
  const bool was_marked = packet.is_marked;
  Visit visit{packet, from.port, policy_->steer(packet, candidates, now), now};
  if (packet.is_marked && !was_marked) count_mark(visit.to, packet, now);
  const Verdict verdict = has_hooks_ ? show_arrival(visit, from, candidates) : Verdict::forward;
  if (verdict == Verdict::forward) {
    change_lane(packet, from.port, visit.to);
    return visit.to;
  }
  if (verdict == Verdict::held) return std::nullopt;
  if (gives_credit_) give_credit(from, packet, now);
  if (verdict == Verdict::drop) {
    discard(packet, from, visit.to, now, DropCause::program);
  } else {
    ++packets_taken_;
    if (packet.extension != kNoId) locals().extensions.give(packet.extension);
  }
  return std::nullopt;
}

void Switch::discard(Packet& packet, Source from, PortId to, Time now, DropCause cause) {
  if (has_hooks_) show_drop({packet, from.port, to, now}, cause);
  if (tap_ != nullptr) tap_->on_drop(packet, to, cause, now);
  drop(to, packet, cause);
}

void Switch::change_lane(Packet& packet, PortId from, PortId to) const {
  if (!changes_lanes_) return;
  packet.traffic_class = lanes_.after(packet.traffic_class, id(), from, to);
}

template <Models kModels>
inline std::uint8_t Switch::pick_among(PortId port, ClassMask eligible, Time now) {
  if (kModels == Models::usual || scheduling_.usual() != nullptr)
    return scheduling_.usual()->pick(port, eligible, now);
  programs_.now = now;
  const std::uint8_t picked = scheduling_.get()->pick(port, eligible, now);
  if (picked >= kTrafficClasses || (eligible & class_bit(picked)) == 0)
    fail_program("scheduler", "picked a class that is not eligible");
  return picked;
}

template <Models kModels>
inline void Switch::charge(PortId port, std::uint8_t traffic_class, std::uint8_t lane) {
  const Bytes bytes = store_[queue_at(port, lane).packets.head].packet.wire_bytes;
  scheduling_.call<kModels>([&](auto& model) { model.charge(port, traffic_class, bytes); });
}

// The scheduler sees classes, whose lanes then take turns.
std::uint8_t Switch::pick_lane(PortId port, Time now) {
  const ClassMask eligible = ports_[port].eligible();
  const std::uint8_t traffic_class =
      pick_among<Models::any>(port, lanes_.classes_of(eligible), now);
  const ClassMask own = eligible & lanes_.of_class(traffic_class);
  std::uint8_t& lane = last_lane_[lane_index(port, traffic_class)];
  const auto later = static_cast<ClassMask>(own & (0xfeU << lane));
  lane = static_cast<std::uint8_t>(std::countr_zero(later != 0 ? later : own));
  charge<Models::any>(port, traffic_class, lane);
  return lane;
}

void Switch::give_credit(Source from, const Packet& packet, Time now) {
  if (from.port == kOwnPort) return;
  Packet as_it_came = packet;
  as_it_came.traffic_class = from.lane;
  return_credit(from.port, as_it_came, now);
}

void Switch::leave_slow_path(Packet& packet, PortId from, PortId to, FineInstant start,
                             Time waited) {
  if (packet.extension == kNoId) {
    note_passage(packet, from, packet);
  } else if (packet.kind == PacketKind::data) {
    packet.sack = extended(packet.sack, trail_bits_, from);
    // After a failure a route can be longer than any that the records were sized for.
    if (const auto records = locals().extensions.hops(packet.extension);
        packet.switches < records.size()) {
      const Port& port = ports_[to];
      const PortDetail& detail = details_[to];
      const Rate rate = detail.impairment ? detail.impairment->rate_at(start.time, detail.spec.rate)
                                          : detail.spec.rate;
      records[packet.switches++] = {start.time, port.tx_bytes,    port.queue_bytes,
                                    rate,       detail.spec.link, waited};
    }
  }
  transmit(to, packet, start);
}

// The copy is changed and not the packet, since copying fields that were just written stalls.
[[gnu::always_inline]] inline void Switch::leave(Packet& packet, PortId from, PortId to,
                                                 FineInstant start, Time waited) {
  if (packet.extension == kNoId && ports_[to].is_plain) {
    note_passage(packet, from, transmit_plain(ports_[to], packet, start));
  } else {
    leave_slow_path(packet, from, to, start, waited);
  }
}

void Switch::send_with_hooks(Packet packet, PortId from, PortId to, FineInstant start,
                             Time waited) {
  show(&SwitchProgram::on_dequeue, {packet, from, to, start.time, waited});
  waited_for_tap_ = waited;
  leave_slow_path(packet, from, to, start, waited);
}

[[gnu::always_inline]] inline void Switch::forward(Packet& packet, Source from, PortId to,
                                                   FineInstant now) {
  const Port& port = ports_[to];
  // Timers run before arrivals, so a port that is free has nothing waiting that it could send.
  if (port.free_at <= now.time && (port.blocked & class_bit(packet.traffic_class)) == 0) {
    if (gives_credit_) give_credit(from, packet, now.time);
    has_hooks_ ? send_with_hooks(packet, from.port, to, now, 0)
               : leave(packet, from.port, to, now, 0);
  } else if (is_usual_) [[likely]] {
    enqueue<Models::usual>(packet, from, to, now.time);
  } else {
    enqueue_with_any_models(packet, from, to, now.time);
  }
}

void Switch::send_on(Packet& packet, Source from, PortId to, FineInstant now) {
  forward(packet, from, to, now);
}

[[gnu::always_inline]] inline void Switch::on_port_free(PortId port, Time now) {
  if (!take_port(port, now)) return;
  is_usual_ ? serve_with<Models::usual>(port, {now, kLongestLead})
            : serve_with_any_models(port, {now, kLongestLead});
  wake_when_free(port);
}

void Switch::run(Batch& batch) {
  prefetch_queues(batch.size());
  const FlowHash* hash = is_derived_ || steers_ ? nullptr : policy_->only_hash();
  if (hash == nullptr) {
    Node::run(batch);
    return;
  }
  const std::span<const PortId> ports = route_ahead(batch, *hash);
  if (run_by_port(batch)) return;
  batch.run(
      *this,
      [&](Arrival& arrival, std::size_t index) {
        if (ports[index] == kOwnPort) [[unlikely]] {
          on_arrival(arrival);
          return;
        }
        auto& packet = arrival.as<Packet>();
        forward(packet, {arrival.port, packet.traffic_class}, ports[index],
                {arrival.time, arrival.lead});
      },
      [&](Time now, std::uint32_t port) { on_port_free(static_cast<PortId>(port), now); });
}

void Switch::on_arrival(Arrival& arrival) {
  if ((arrival.port & kLinkFrameBit) != 0) [[unlikely]] {
    on_link_frame(arrival);
    return;
  }
  auto& packet = arrival.as<Packet>();
  const std::span<const PortId> candidates = routes_.next_hops(id(), packet.dst);
  if (candidates.empty()) [[unlikely]] {
    if (gives_credit_) return_credit(arrival.port, packet, arrival.time);
    discard(packet, {arrival.port}, arrival.port, arrival.time, DropCause::no_route);
    return;
  }
  const Source from{arrival.port, packet.traffic_class};
  PortId to = candidates[0];
  if (steers_) [[unlikely]] {
    const std::optional<PortId> steered = steer(packet, from, candidates, arrival.time);
    if (!steered) return;
    to = *steered;
  } else if (candidates.size() > 1) {
    to = policy_->choose(packet, candidates, arrival.time);
  }
  if (packet.is_partly_here) [[unlikely]] {
    packet.is_partly_here = false;
    if (ports_[to].clock.is_faster_than(ports_[arrival.port].clock)) {
      await_tail(arrival, from, to);
      return;
    }
  }
  forward(packet, from, to, {arrival.time, arrival.lead});
}

// A faster link would run out of bits, so the packet is stored after all.
void Switch::await_tail(const Arrival& arrival, Source from, PortId to) {
  const auto& packet = arrival.as<Packet>();
  const ByteClock clock = ports_[arrival.port].clock;
  const FineInstant tail = FineInstant{arrival.time, arrival.lead}.after(
      clock.fine_duration(packet.wire_bytes) - clock.fine_duration(model_.cut_through));
  const std::uint32_t index = store_.add(packet, from);
  store_[index].bound = {to, tail.lead, false};
  set_timer(tail.time, kTailArrived, index);
}

void Switch::on_timer(Time now, std::uint8_t kind, std::uint32_t index) {
  if (kind == kPortFree) [[likely]] {
    on_port_free(static_cast<PortId>(index), now);
  } else {
    on_rare_timer(now, kind, index);
  }
}

void Switch::on_rare_timer(Time now, std::uint8_t kind, std::uint32_t index) {
  const auto port = static_cast<PortId>(index / kTrafficClasses);
  const unsigned traffic_class = index % kTrafficClasses;
  if (kind == kTailArrived) {
    PacketStore::Slot slot = store_.remove(index);
    forward(slot.packet, slot.from, slot.bound.to, {now, slot.bound.lead});
  } else if (kind == kProgramTimer) {
    on_program_timer(now, index);
  } else if (kind == kProgramOutput) {
    send_program_output(now);
  } else if (kind == kWatchdog) {
    check_watchdog(port, traffic_class, now);
  } else if (kind == kWatchdogRestore) {
    details_[port].discarding ^= class_bit(traffic_class);
    update_blocked(port, now);
    record(LinkEventKind::watchdog_restore, port, traffic_class, now);
    set_timer(now + model_.flow_control.watchdog.value_or(FlowControl::Watchdog{}).detect,
              kWatchdog, index);
  } else {
    on_link_timer(now, kind, index);
  }
}

template <Models kModels>
[[gnu::always_inline]] inline bool Switch::admit(const Packet& packet, Source from, PortId to,
                                                 Time now) {
  const unsigned traffic_class = packet.traffic_class;
  const ClassMask bit = class_bit(traffic_class);
  if ((paused_classes_ & bit) == 0) {
    return gives_credit_ ||
           buffer_.admit_lossy<kModels>(packet, to, queue_at(to, traffic_class).bytes,
                                        in_cells(packet), now);
  }
  const SharedBuffer::Verdict verdict =
      buffer_.admit_lossless<kModels>(packet, from.port, from.lane, in_cells(packet), now);
  // Only a departure resumes, so a port that holds nothing must not be paused.
  if (verdict != SharedBuffer::Verdict::admit &&
      (details_[from.port].pausing_peer & class_bit(from.lane)) == 0 &&
      buffer_.held_from(from.port, from.lane) > 0) {
    set_peer_paused(from.port, from.lane, true, now);
  }
  return verdict != SharedBuffer::Verdict::overflow;
}

template <Models kModels>
[[gnu::always_inline]] inline void Switch::mark(const Visit& visit, Bytes queued) {
  if (visit.packet.kind == PacketKind::data &&
      marking_.call<kModels>([&](auto& model) { return model.marks(visit, queued); })) {
    visit.packet.is_marked = true;
    count_mark(visit.to, visit.packet, visit.now);
  }
}

template <Models kModels>
[[gnu::always_inline]] inline void Switch::push(Packet& packet, Source from, PortId to, Time now) {
  Port& port = ports_[to];
  Queue& queue = queue_at(to, packet.traffic_class);
  if (marks_at_enqueue_) mark<kModels>({packet, from.port, to, now}, queue.bytes);
  if (kModels == Models::any && has_hooks_) show_enqueue({packet, from.port, to, now});
  store_.push(queue.packets, packet, from).queued_at = now;
  queue.bytes += in_cells(packet);
  port.queue_bytes += packet.wire_bytes;
  port.waiting |= class_bit(packet.traffic_class);
  note_peak(to, port.queue_bytes);
  wake_when_free(to);
}

template <Models kModels>
[[gnu::always_inline]] inline void Switch::enqueue(Packet& packet, Source from, PortId to,
                                                   Time now) {
  const ClassMask blocked = ports_[to].blocked & class_bit(packet.traffic_class);
  if (blocked != 0 && (details_[to].discarding & blocked) != 0) [[unlikely]] {
    discard(packet, from, to, now, DropCause::watchdog);
    return;
  }
  if (!admit<kModels>(packet, from, to, now)) [[unlikely]] {
    overflow(packet, from, to, now);
    return;
  }
  push<kModels>(packet, from, to, now);
}

void Switch::enqueue_with_any_models(Packet& packet, Source from, PortId to, Time now) {
  enqueue<Models::any>(packet, from, to, now);
}

bool Switch::admit_to_hold(Packet& packet, Source from, PortId to, Time now) {
  if (admit<Models::any>(packet, from, to, now)) return true;
  shed(packet, from, to, now);
  return false;
}

// No pause can stop what a program releases, so a lossless class takes it whatever its threshold.
// The headroom stays free for what is on the wire, whose arrival then brings the pause.
bool Switch::admit_released(Packet& packet, Source from, PortId to, Time now) {
  if ((paused_classes_ & class_bit(packet.traffic_class)) == 0)
    return admit_to_hold(packet, from, to, now);
  buffer_.force_lossless(from.port, from.lane, in_cells(packet));
  return true;
}

// An idle port's timer is set for the time at which it became free, which must not be in the past.
void Switch::queue_admitted(Packet& packet, Source from, PortId to, Time now) {
  if (Port& port = ports_[to]; port.free_at < now) {
    port.free_at = now;
    port.free_lead = 0;
  }
  push<Models::any>(packet, from, to, now);
}

void Switch::originate(Packet& packet, Source from, PortId to, FineInstant now) {
  const Port& port = ports_[to];
  const ClassMask bit = class_bit(packet.traffic_class);
  const bool must_wait = port.free_at > now.time || (port.blocked & bit) != 0;
  if (must_wait && (paused_classes_ & ~details_[to].discarding & bit) != 0) {
    push<Models::any>(packet, from, to, now.time);
  } else {
    forward(packet, from, to, now);
  }
}

// As in NDP (Handley et al., 2017), a coin picks between the arrival and the packet at the tail:
// always trimming the arrival would let one sender's phase lock the others out.
void Switch::overflow(Packet& packet, Source from, PortId to, Time now) {
  Queue& queue = queue_at(to, packet.traffic_class);
  const auto can_give_way = [&](const Packet& last) {
    return last.kind == PacketKind::data && last.wire_bytes >= packet.wire_bytes;
  };
  if (model_.trim_size != 0 && packet.kind == PacketKind::data &&
      (paused_classes_ & class_bit(packet.traffic_class)) == 0 && !queue.packets.empty() &&
      can_give_way(store_[queue.packets.tail].packet) && random_.chance(0.5)) {
    const PacketStore::Slot& last = store_[queue.packets.tail];
    const Bytes saved = in_cells(last.packet) - in_cells(packet);
    buffer_.release_lossy(saved);
    queue.bytes -= saved;
    ports_[to].queue_bytes -= last.packet.wire_bytes - packet.wire_bytes;
    const std::uint32_t tail = queue.packets.tail;
    if (marks_at_enqueue_) mark<Models::any>({packet, from.port, to, now}, queue.bytes);
    if (has_hooks_) show_enqueue({packet, from.port, to, now});
    std::swap(store_[tail].packet, packet);
    std::swap(store_[tail].from, from);
    store_[tail].queued_at = now;
  }
  shed(packet, from, to, now);
}

void Switch::shed(Packet& packet, Source from, PortId to, Time now) {
  if (model_.trim_size == 0 || packet.kind != PacketKind::data) {
    const bool is_lossless = (paused_classes_ & class_bit(packet.traffic_class)) != 0;
    discard(packet, from, to, now, is_lossless ? DropCause::headroom : DropCause::overflow);
    return;
  }
  if (has_hooks_) show_drop({packet, from.port, to, now}, DropCause::overflow);
  if (tap_ != nullptr) tap_->on_drop(packet, to, std::nullopt, now);
  ++details_[to].totals.trims;
  count(to, packet.traffic_class, &ClassCounters::trims);
  packet.kind = PacketKind::trimmed;
  packet.traffic_class = from.lane = kControlClass;
  change_lane(packet, from.port, to);
  packet.wire_bytes = std::min(packet.wire_bytes, static_cast<std::uint32_t>(model_.trim_size));
  packet.was_trimmed_at_last_hop = ports_[to].leads_to_host;
  forward(packet, from, to, {now, 0});
}

template <Models kModels>
[[gnu::always_inline]] inline void Switch::dequeued(const PacketStore::Slot& slot, PortId to,
                                                    Time now) {
  const Packet& packet = slot.packet;
  const unsigned traffic_class = packet.traffic_class;
  const ClassMask bit = class_bit(traffic_class);
  const Bytes size = in_cells(packet);
  Queue& queue = queue_at(to, traffic_class);
  queue.bytes -= size;
  ports_[to].queue_bytes -= packet.wire_bytes;
  ports_[to].waiting ^= either<ClassMask>(queue.packets.empty(), bit, 0);
  if ((paused_classes_ & bit) != 0) {
    if (slot.from.port == kOwnPort) return;
    buffer_.release_lossless(slot.from.port, slot.from.lane, size);
    if ((details_[slot.from.port].pausing_peer & class_bit(slot.from.lane)) != 0 &&
        buffer_.may_resume<kModels>(slot.from.port, slot.from.lane, now)) {
      set_peer_paused(slot.from.port, slot.from.lane, false, now);
    }
  } else if (gives_credit_) {
    give_credit(slot.from, packet, now);
  } else {
    buffer_.release_lossy(size);
  }
}

template <Models kModels>
[[gnu::always_inline]] inline void Switch::serve_with(PortId port, FineInstant start) {
  std::uint8_t lane = 0;
  if (changes_lanes_) {
    lane = pick_lane(port, start.time);
  } else {
    lane = pick_among<kModels>(port, ports_[port].eligible(), start.time);
    charge<kModels>(port, lane, lane);
  }
  Queue& queue = queue_at(port, lane);
  PacketStore::Slot& slot = store_.pop_front(queue.packets);
  dequeued<kModels>(slot, port, start.time);
  const Time waited = start.time - slot.queued_at;
  if (!marks_at_enqueue_)
    mark<kModels>({slot.packet, slot.from.port, port, start.time, waited}, queue.bytes);
  if (kModels == Models::any && has_hooks_) {
    send_with_hooks(slot.packet, slot.from.port, port, start, waited);
  } else {
    leave(slot.packet, slot.from.port, port, start, waited);
  }
}

void Switch::serve_with_any_models(PortId port, FineInstant start) {
  serve_with<Models::any>(port, start);
}

void Switch::serve(PortId port, FineInstant start) {
  is_usual_ ? serve_with<Models::usual>(port, start) : serve_with_any_models(port, start);
}

void Switch::on_paused(PortId port, unsigned traffic_class, Time now) {
  ClassMask& timers = details_[port].watchdog_timers;
  if (!model_.flow_control.watchdog || (timers & class_bit(traffic_class)) != 0) return;
  timers |= class_bit(traffic_class);
  set_timer(now + model_.flow_control.watchdog->detect, kWatchdog, lane_index(port, traffic_class));
}

void Switch::check_watchdog(PortId port, unsigned traffic_class, Time now) {
  PortDetail& detail = details_[port];
  const ClassMask bit = class_bit(traffic_class);
  if ((detail.paused & bit) == 0 || !model_.flow_control.watchdog) {
    detail.watchdog_timers ^= bit;
    return;
  }
  const auto [detect, restore] = *model_.flow_control.watchdog;
  const std::uint32_t index = lane_index(port, traffic_class);
  const Time due = detail.lane(traffic_class).blocked_since + detect;
  Queue& queue = queue_at(port, traffic_class);
  if (due > now || queue.packets.empty()) {
    set_timer(due > now ? due : now + detect, kWatchdog, index);
    return;
  }
  record(LinkEventKind::watchdog_trip, port, traffic_class, now);
  detail.discarding |= bit;
  update_blocked(port, now);
  while (!queue.packets.empty()) {
    PacketStore::Slot slot = store_.pop_front(queue.packets);
    dequeued<Models::any>(slot, port, now);
    discard(slot.packet, slot.from, port, now, DropCause::watchdog);
  }
  set_timer(now + restore, kWatchdogRestore, index);
}

// The packets keep their share of the buffer.
void Switch::reroute_queues(PortId port, Time now) {
  while (ports_[port].waiting != 0) {
    const auto lane = static_cast<unsigned>(std::countr_zero(ports_[port].waiting));
    Queue& queue = queue_at(port, lane);
    PacketStore::Slot slot = store_.pop_front(queue.packets);
    const std::span<const PortId> candidates = routes_.next_hops(id(), slot.packet.dst);
    if (candidates.empty()) {
      dequeued<Models::any>(slot, port, now);
      discard(slot.packet, slot.from, port, now, DropCause::no_route);
      continue;
    }
    queue.bytes -= in_cells(slot.packet);
    ports_[port].queue_bytes -= slot.packet.wire_bytes;
    if (queue.packets.empty()) ports_[port].waiting ^= class_bit(lane);
    if (has_hooks_)
      show(&SwitchProgram::on_dequeue,
           {slot.packet, slot.from.port, port, now, now - slot.queued_at});
    const PortId to =
        candidates.size() > 1 ? policy_->choose(slot.packet, candidates, now) : candidates.front();
    queue_admitted(slot.packet, slot.from, to, now);
  }
}

std::vector<Switch::Source> Switch::sources(PortId port, unsigned traffic_class) const {
  std::vector<Source> all;
  store_.for_each(queues_[(traffic_class * port_count_) + port].packets,
                  [&](const PacketStore::Slot& slot) {
                    if (slot.from.port != kOwnPort) all.push_back(slot.from);
                  });
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  return all;
}

}  // namespace netweave
