// The part of Host that handles packets and timers.
#include "transport/host.hpp"

#include "transport/nics/host_nics.hpp"
#include "transport/path_choice.hpp"

namespace netweave {

Host::Host(Wiring wiring, ConnectionTable& table, const FabricPlan& fabric, const Routes& routes,
           ClassMask classes)
    : Nic(std::move(wiring), table, routes, fabric, classes),
      nic_latency_(fabric.nic().latency),
      gives_credit_(std::ranges::any_of(
          details_, [](const PortDetail& detail) { return detail.spec.own_credit_block != 0; })),
      has_live_routes_(&routes != &fabric.network_routes()),
      trail_bits_(trail_bits(ports_.size())),
      path_tables_(table.most_paths()) {
  if (model_) receive_queue_ = std::make_unique<ReceiveQueue>(table.nics->buffer());
  if (table.has_borrowers) table.hosts[id()] = this;
}

Host::~Host() = default;

void Host::on_start() {
  if (starts_client_) set_timer(0, kStart, 0);
}

void Host::add_fault(const ReceiverFault& fault) {
  if (!receive_queue_) receive_queue_ = std::make_unique<ReceiveQueue>(fault.buffer);
  receive_queue_->add(fault);
}

Packet Host::blank_packet(ConnectionId id) const {
  const Connection& connection = table_.connections[id];
  Packet packet{};
  packet.src = connection.src;
  packet.dst = connection.dst;
  packet.traffic_class = connection.traffic_class;
  packet.extension = kNoId;
  packet.connection = id;
  return packet;
}

PortId Host::port_for(const Connection& connection) const {
  if (ports_.size() == 1) return 0;
  const HostId peer = connection.src == id() ? connection.dst : connection.src;
  const std::span<const PortId> ports = ports_to(peer, connection.is_in_server);
  return ports.empty() ? 0 : ports[port_turn(connection, table_, fabric_) % ports.size()];
}

inline void Host::process_packet(Packet& packet, PortId port, Lead lead) {
  ++progress_.packets_received;
  if (gives_credit_ && details_[port].spec.own_credit_block != 0) return_credit(port, packet, now_);
  packet.is_reply() ? on_reply(packet) : on_forward(packet, port, lead);
}

void Host::run(Batch& batch) {
  prefetch_extensions(batch);
  batch.run(
      *this, [this](Arrival& arrival, std::size_t /*index*/) { on_arrival(arrival); },
      [this](Time now, std::uint32_t port) {
        on_port_free(static_cast<PortId>(port), now_ = now);
      });
}

void Host::on_arrival(Arrival& arrival) {
  now_ = arrival.time;
  if ((arrival.port & kLinkFrameBit) != 0) [[unlikely]] {
    arrival.port == kSignalPort ? client_->on_signal(arrival) : on_link_frame(arrival);
    return;
  }
  auto& packet = arrival.as<Packet>();
  if (!receive_queue_ || !packet.carries_data() ||
      table_.connections[packet.connection].is_in_server) {
    process_packet(packet, arrival.port, arrival.lead);
  } else if (receive_queue_->delays(now_)) {
    enqueue_received(packet, arrival.port);
  } else {
    take_data(packet, arrival.port, arrival.lead);
  }
}

inline void Host::take_data(Packet& packet, PortId port, Lead lead) {
  if (model_) {
    receive_queue_->take_none_before(
        model_->on_receive(for_model(packet, table_.connections[packet.connection]), now_));
  }
  process_packet(packet, port, lead);
}

// Only a block that came from the sender has its time, and a record of every hop.
Sender::Echo Host::echo_of(const Packet& reply) const {
  const Header header = locals().extensions.header(reply.extension);
  const Header::Start& start = header.start();
  if (start.sent_at == kNever) return {header};
  return {header, locals().extensions.hops(reply.extension).first(reply.switches),
          start.received_at - start.sent_at};
}

void Host::on_reply(const Packet& packet) {
  if (packet.connection == kNoId) [[unlikely]] {  // a switch program's probe
    if (packet.extension != kNoId) locals().extensions.give(packet.extension);
    return;
  }
  Connection& connection = table_.connections[packet.connection];
  // A congestion control that waits for CNPs ignores the ECN echo on an ACK.
  if (packet.kind == PacketKind::notification ||
      (packet.is_marked && !table_.profile_of(connection).cc.notifications)) {
    count_echo(now_);
  }
  // A switch program may have turned its packet to the receiver, whose thread has no sender.
  Sender* sender = connection.src == id() ? connection.sender.get() : nullptr;
  const bool is_open = sender != nullptr && !sender->scheduling.is_closed;
  int messages = 0;
  if (packet.extension == kNoId) {
    static constexpr Sender::Echo kNothing;
    if (is_open) messages = sender->on_reply(packet, kNothing, now_);
  } else {
    if (is_open) messages = sender->on_reply(packet, echo_of(packet), now_);
    locals().extensions.give(packet.extension);
  }
  if (!is_open) return;
  if (messages > 0 && connection.is_flow()) {
    close(connection);
  } else {
    schedule(*sender, now_);
  }
  if (messages > 0) begin_passage({Passage::Kind::acknowledgement, packet.connection, messages});
}

void Host::on_forward(Packet& packet, PortId port, Lead lead) {
  const ConnectionId id = packet.connection;
  Connection& connection = table_.connections[id];
  if (!connection.receiver) [[unlikely]] {
    if (packet.is_of_tree()) {
      on_tree_packet(packet, lead);
      return;
    }
    connection.receiver = std::make_unique<Receiver>(table_.profile_of(connection));
    if (connection.has_arrived) connection.receiver->restore_finished(connection.delivered_bytes);
    if (const auto past = std::move(connection.past_arrivals))
      connection.receiver->arrivals = std::move(*past);
  }
  if (packet.has_detoured() && !connection.has_detoured) connection.has_detoured = true;
  last_received_ = id;
  Receiver& receiver = *connection.receiver;
  const CongestionScheme& scheme = receiver.profile().cc;
  const bool is_finished = connection.is_flow() && connection.has_arrived;
  if (scheme.receiver && !is_finished) show_to_control(packet, receiver);

  if (const PathTrail trail = std::exchange(packet.sack, 0); packet.kind == PacketKind::data) {
    receiver.arrivals.add(extended(trail, trail_bits_, port), path_tables_);
    receiver.arrivals.marked += static_cast<int>(packet.is_marked);
  }
  const Receiver::Outcome outcome =
      is_logging_ ? receive_and_log(receiver, packet) : receiver.receive(packet, now_);
  if (outcome.was_overtaken) {
    table_.counters.reordered.add(this->id());
    ++receiver.arrivals.reordered;
  }
  if (outcome.is_duplicate) {
    table_.counters.duplicates.add(this->id());
    ++receiver.arrivals.duplicates;
  }
  if (outcome.payload > 0) {
    progress_.delivered_bytes += outcome.payload;
    progress_.last_progress = now_;
  }
  if (outcome.replies) {
    if (packet.extension != kNoId)
      locals().extensions.header(packet.extension).start().received_at = now_;
    send_reply(packet, connection, port, lead);
  } else {
    if (packet.extension != kNoId) locals().extensions.give(packet.extension);
    if (!receiver.has_ack_timer && receiver.ack_due_at() != kForever) {
      receiver.has_ack_timer = true;
      set_timer(receiver.ack_due_at(), kWithheldAck, id);
    }
  }
  if (outcome.notifies && scheme.notifications) {
    set_timer(now_ + scheme.notifications->delay, kNotification, id);
  }
  if (outcome.messages > 0) {
    connection.delivered_bytes = receiver.payload_received();
    if (connection.is_flow()) {
      connection.past_arrivals = std::make_unique<Arrivals>(std::move(receiver.arrivals));
      connection.receiver.reset();
    }
    connection.has_arrived = true;
    begin_passage({Passage::Kind::delivery, id, outcome.messages});
  }
}

Receiver::Outcome Host::receive_and_log(Receiver& receiver, Packet& packet) {
  const bool is_whole = packet.kind == PacketKind::data;
  const Time delay = packet.take_delay(now_);
  const Receiver::Outcome outcome = receiver.receive(packet, now_);
  if (is_whole)
    log_.push_back({now_, packet.connection, HostEvent::Kind::arrival, outcome.payload, delay});
  return outcome;
}

// A reply leaves by the port at which its packet arrived, unless the routes no longer use that
// port.
void Host::send_reply(Packet& packet, const Connection& connection, PortId port, Lead lead) {
  const TransportProfile& profile = table_.profile_of(connection);
  std::swap(packet.src, packet.dst);
  packet.wire_bytes = static_cast<std::uint32_t>(profile.ack);
  packet.traffic_class = profile.reply_class(connection.traffic_class);
  if (has_live_routes_ && !connection.is_in_server &&
      std::ranges::count(routes_.next_hops(id(), packet.dst), port) == 0) [[unlikely]] {
    port = port_for(connection);
  }
  send_control(port, packet, {now_, lead});
}

void Host::originate(ConnectionId id, PacketKind kind, Bytes byte_count) {
  const Connection& connection = table_.connections[id];
  Packet packet = blank_packet(id);
  packet.kind = kind;
  packet.byte_count = static_cast<std::uint32_t>(byte_count);
  // These packets are spread over the paths, so that one bad path cannot lose them all.
  packet.entropy = static_cast<std::uint16_t>(combine(connection.serial, now_));
  send_reply(packet, connection, port_for(connection), 0);
}

void Host::on_timer(Time now, std::uint8_t kind, std::uint32_t index) {
  now_ = now;
  switch (kind) {
    case kPortFree:
      on_port_free(static_cast<PortId>(index), now);
      break;
    case kPacing:
      on_pacing(index, now);
      break;
    case kAlarm:
      on_alarm(index);
      break;
    case kWithheldAck:
      on_withheld_ack(index);
      break;
    case kNotification:
      table_.counters.notifications.add(id());
      originate(index, PacketKind::notification, 0);
      break;
    case kGrant:
      grant_credit(index);
      break;
    case kDequeue:
      dequeue_received();
      break;
    case kLoopback:
      count_delivered(index, 1);
      count_acknowledged(index, 1);
      break;
    case kPassage: {
      const Passage passage = passages_.front();
      passages_.pop();
      end_passage(passage);
      break;
    }
    case kStart:
      client_->on_start();
      break;
    case kWake:
      client_->on_wake();
      break;
    case kAnswer:
      send_answer(index);
      break;
    default:
      on_link_timer(now, kind, index);
  }
}

void Host::on_alarm(ConnectionId id) {
  Connection& connection = table_.connections[id];
  Sender* sender = connection.sender.get();
  if (sender == nullptr || sender->scheduling.is_closed || sender->scheduling.alarm_timer != now_)
    return;
  sender->scheduling.alarm_timer = kForever;
  choose_port(*sender);
  const PortId port = sender->scheduling.port;
  const bool is_paused = (ports_[port].blocked & class_bit(connection.traffic_class)) != 0;
  const std::int64_t timeouts = sender->timeouts();
  const Sender::Alarm alarm = sender->on_alarm(now_, is_paused);
  if (connection.is_of_tree() && sender->timeouts() > timeouts &&
      table_.trees.trees[table_.trees.members[connection.tree_member].tree].is_atp()) {
    // ATP's workers all resend to one host. Were they to keep in step, its queue could drop the
    // same packet every time.
    const auto spread = static_cast<std::uint64_t>(sender->profile().timer.timeout);
    sender->restart_timeout(now_ + static_cast<Time>(combine(this->id(), now_) % spread));
  }
  if (alarm == Sender::Alarm::give_up && connection.is_of_tree()) {
    // Silence may only mean that another source is late. A dead tree ends as a stall.
    sender->keep_trying();
  } else if (alarm == Sender::Alarm::give_up) {
    connection.has_failed = true;
    if (is_logging_) log_.push_back({now_, id, HostEvent::Kind::end});
    if (connection.is_traced) tap_->on_sender(id, SenderLimit::no_data, now_, now_);
    progress_.last_progress = now_;
    close(connection);
    return;
  }
  if (alarm == Sender::Alarm::probe) send_control(port, sender->tail_probe(now_), {now_, 0});
  schedule(*sender, now_);
}

void Host::on_withheld_ack(ConnectionId id) {
  const Connection& connection = table_.connections[id];
  Receiver* receiver = connection.receiver.get();
  if (receiver == nullptr) return;
  const Time due = receiver->ack_due_at();
  receiver->has_ack_timer = due > now_ && due != kForever;
  if (receiver->has_ack_timer) set_timer(due, kWithheldAck, id);
  if (due > now_) return;
  Packet packet = blank_packet(id);
  receiver->withheld_ack(packet);
  send_reply(packet, connection, port_for(connection), 0);
}

void Host::show_to_control(const Packet& packet, Receiver& receiver) {
  const auto create = receiver.profile().cc.receiver->create;
  auto granter = std::ranges::find(granters_, create, &Granter::create);
  if (granter == granters_.end()) [[unlikely]] {
    const auto state_of = [&table = table_](ConnectionId id) {
      const Receiver* open = table.connections[id].receiver.get();
      return open != nullptr ? open->control_state.get() : nullptr;
    };
    granter = granters_.insert(granter,
                               {create, create({id(), fabric_.line_rate(id(), true),
                                                Random(table_.seed, id(), "credit"), state_of})});
  }
  if (granter->control->on_packet(packet, *receiver.control_state, now_))
    set_timer(now_, kGrant, static_cast<std::uint32_t>(granter - granters_.begin()));
}

void Host::grant_credit(std::uint32_t granter) {
  const ReceiverControl::Grant grant = granters_[granter].control->next_grant(now_);
  if (grant.connection == kNoId) return;
  originate(grant.connection, PacketKind::grant, grant.total);
  set_timer(grant.next_at, kGrant, granter);
}

// Packets that arrive after a pause are queued too, since a NIC's headroom is not modelled.
void Host::enqueue_received(const Packet& packet, PortId port) {
  const FlowControl& control = fabric_.host_model().flow_control;
  const ClassMask bit = class_bit(packet.traffic_class);
  if (receive_queue_->is_full() && (control.lossless & bit) == 0) {
    if (tap_ != nullptr) tap_->on_drop(packet, port, DropCause::overflow, now_);
    drop(port, packet, DropCause::overflow);
    return;
  }
  receive_queue_->push({packet, port});
  if (receive_queue_->is_full() && control.kind == FlowControl::Kind::pfc &&
      (control.lossless & ~details_[port].pausing_peer & bit) != 0) {
    set_peer_paused(port, packet.traffic_class, true, now_);
  }
  if (receive_queue_->size() == 1) set_timer(receive_queue_->taken_at(now_), kDequeue, 0);
}

void Host::dequeue_received() {
  auto [packet, port] = receive_queue_->pop();
  for (std::size_t each = 0; each < ports_.size() && receive_queue_->is_half_empty(); ++each) {
    while (details_[each].pausing_peer != 0) {
      set_peer_paused(static_cast<PortId>(each), std::countr_zero(details_[each].pausing_peer),
                      false, now_);
    }
  }
  if (tap_ != nullptr) tap_->on_taken(packet, now_);
  take_data(packet, port, 0);
  if (receive_queue_->size() > 0) set_timer(receive_queue_->taken_at(now_), kDequeue, 0);
}

}  // namespace netweave
