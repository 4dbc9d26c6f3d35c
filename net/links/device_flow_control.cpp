// The part of Device that sends and obeys pauses and credits.
#include "net/links/device.hpp"

namespace netweave {

void Device::set_peer_paused(PortId port, unsigned traffic_class, bool paused, Time now) {
  PortDetail& detail = details_[port];
  const ClassMask bit = class_bit(traffic_class);
  if (paused && (detail.pausing_peer & bit) == 0) {
    pause_decided_.resize(ports_.size(), kForever);
    pause_decided_[port] = std::min(pause_decided_[port], now);
  }
  paused_peers_ += static_cast<int>(paused) - static_cast<int>((detail.pausing_peer & bit) != 0);
  detail.pausing_peer = paused ? detail.pausing_peer | bit : detail.pausing_peer & ~bit;
  ports_[port].pauses_to_send |= bit;
  if (ports_[port].free_at <= now) send_pause_frame(port, now);
  wake_when_free(port);
}

void Device::send_pause_frame(PortId id, Time now) {
  Port& port = ports_[id];
  PortDetail& detail = details_[id];
  const ClassMask classes = std::exchange(port.pauses_to_send, 0);
  const LinkFrame frame{.pause = static_cast<ClassMask>(classes & detail.pausing_peer),
                        .resume = static_cast<ClassMask>(classes & ~detail.pausing_peer),
                        .pause_time = detail.spec.pause_time};
  for (unsigned lane = 0; lane < kTrafficClasses; ++lane) {
    if ((frame.pause & class_bit(lane)) == 0) continue;
    const Time refresh_at = detail.lane(lane).refresh_at = now + divide_up(frame.pause_time, 2);
    if ((detail.refresh_timers & class_bit(lane)) != 0) continue;
    detail.refresh_timers |= class_bit(lane);
    set_timer(refresh_at, kPauseRefresh, lane_index(id, lane));
  }

  last_activity_ = now;
  Crossing crossing = cross(id, kLinkFrameBytes, {now, 0});
  if (tap_ != nullptr) tap_->on_pause_frame(frame, transmission(id, crossing, now));
  if (crossing.loss) {
    ++detail.totals.drops;
    ++detail.totals.drops_by_cause[static_cast<std::size_t>(*crossing.loss)];
    return;
  }
  crossing.tail.time += detail.spec.pause_response;
  if (!pause_decided_.empty()) {
    const Time decided = std::exchange(pause_decided_[id], kForever);
    if (frame.pause != 0) pause_response_ = std::max(pause_response_, crossing.tail.time - decided);
  }
  post(port.peer_process, port.peer, port.peer_port | kLinkFrameBit, crossing.tail).store(frame);
}

// Credits travel in control symbols between packets, which take no time on the wire. A lost
// update would be made good by the next, so none is lost here.
void Device::return_credit(PortId port, const Packet& packet, Time now) {
  const Port& back = ports_[port];
  PortDetail& detail = details_[port];
  Bytes& owed = detail.lane(packet.traffic_class).credits_owed;
  owed += cost_of(packet, detail.spec.own_credit_block);
  if (owed < detail.spec.credit_batch) return;
  detail.last_credit_arrival = std::max(now + back.transit, detail.last_credit_arrival) + 1;
  post(back.peer_process, back.peer, back.peer_port | kLinkFrameBit,
       {detail.last_credit_arrival, 0})
      .store(LinkFrame{.credit_class = packet.traffic_class, .credit = std::exchange(owed, 0)});
}

void Device::spend_credit(PortId id, unsigned traffic_class, Bytes cost, Time now) {
  PortDetail& detail = details_[id];
  PortDetail::Lane& lane = detail.lane(traffic_class);
  lane.credits_spent += cost;
  detail.out_of_credit &= static_cast<ClassMask>(~class_bit(traffic_class));
  if (lane.credits_spent + detail.spec.costliest_packet > detail.spec.credits) {
    detail.out_of_credit |= class_bit(traffic_class);
    lane.blocked_since = now;
  }
  update_blocked(id, now);
}

void Device::on_link_frame(const Arrival& arrival) {
  const auto id = static_cast<PortId>(arrival.port & ~kLinkFrameBit);
  const auto& frame = arrival.as<LinkFrame>();
  if (frame.credit != 0) spend_credit(id, frame.credit_class, -frame.credit, arrival.time);
  for (unsigned lane = 0; (frame.pause | frame.resume) >> lane != 0; ++lane) {
    if ((frame.pause & class_bit(lane)) != 0) pause(id, lane, arrival.time, frame.pause_time);
    if ((frame.resume & class_bit(lane)) != 0) resume(id, lane, arrival.time);
  }
  try_send(id, arrival.time);
}

void Device::pause(PortId id, unsigned traffic_class, Time now, Time duration) {
  PortDetail& detail = details_[id];
  PortDetail::Lane& lane = detail.lane(traffic_class);
  const ClassMask bit = class_bit(traffic_class);
  lane.paused_until = now + duration;
  if ((detail.expiry_timers & bit) == 0) {
    detail.expiry_timers |= bit;
    set_timer(lane.paused_until, kPauseExpiry, lane_index(id, traffic_class));
  }
  if ((detail.paused & bit) != 0) return;
  if (detail.paused == 0) detail.paused_since = now;
  detail.paused |= bit;
  lane.blocked_since = now;
  ++detail.totals.pauses;
  count(id, traffic_class, &ClassCounters::pauses);
  count(id, traffic_class, &ClassCounters::paused, -now);
  update_blocked(id, now);
  record(LinkEventKind::pause, id, traffic_class, now);
  on_paused(id, traffic_class, now);
}

void Device::resume(PortId id, unsigned traffic_class, Time now) {
  PortDetail& detail = details_[id];
  if ((detail.paused & class_bit(traffic_class)) == 0) return;
  detail.paused ^= class_bit(traffic_class);
  count(id, traffic_class, &ClassCounters::paused, now);
  if (detail.paused == 0) detail.totals.paused += now - detail.paused_since;
  update_blocked(id, now);
  record(LinkEventKind::resume, id, traffic_class, now);
}

void Device::update_blocked(PortId port, Time now) {
  const PortDetail& detail = details_[port];
  ports_[port].blocked = detail.paused | detail.out_of_credit | detail.discarding;
  if (tap_ != nullptr) [[unlikely]] {
    tap_->on_blocked(port, ports_[port].blocked, now);
  }
}

void Device::on_link_timer(Time now, std::uint8_t kind, std::uint32_t index) {
  const auto id = static_cast<PortId>(index / kTrafficClasses);
  const unsigned traffic_class = index % kTrafficClasses;
  PortDetail& detail = details_[id];
  const PortDetail::Lane& lane = detail.lane(traffic_class);
  const ClassMask bit = class_bit(traffic_class);
  const bool is_expiry = kind == kPauseExpiry;
  const bool is_live = ((is_expiry ? detail.paused : detail.pausing_peer) & bit) != 0;
  if (const Time due = is_expiry ? lane.paused_until : lane.refresh_at; is_live && due > now) {
    set_timer(due, kind, index);
    return;
  }
  (is_expiry ? detail.expiry_timers : detail.refresh_timers) ^= bit;
  if (!is_live) return;
  if (is_expiry) {
    resume(id, traffic_class, now);
    try_send(id, now);
  } else {
    set_peer_paused(id, traffic_class, true, now);
  }
}

}  // namespace netweave
