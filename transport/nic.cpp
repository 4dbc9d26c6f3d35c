#include "transport/nic.hpp"

#include <tuple>

#include "core/processor.hpp"
#include "transport/nics/host_nics.hpp"

namespace netweave {

Nic::Nic(Wiring wiring, ConnectionTable& table, const Routes& routes, const FabricPlan& fabric,
         ClassMask classes)
    : Device(std::move(wiring)),
      table_(table),
      routes_(routes),
      fabric_(fabric),
      model_(table.nics != nullptr ? table.nics->make(id()) : nullptr),
      outlets_(ports_.size()),
      scheduler_(fabric.host_model().scheduling, ports_.size(), classes) {}

void Nic::choose_port(Sender& sender) {
  Sender::Scheduling& state = sender.scheduling;
  if (!state.can_change_port || state.is_listed) return;
  const std::span<const PortId> ports = ports_to(sender.dst(), state.is_in_server);
  if (ports.empty()) return;
  if (!state.uses_all_ports) {
    state.port = ports[state.port_turn % ports.size()];
    return;
  }
  // The port that will be free first; among idle ones, each in turn.
  const auto backlog = [&](PortId port) {
    return std::tuple((ports_[port].blocked & class_bit(sender.traffic_class())) != 0,
                      outlets_[port].listed, ports_[port].free_at);
  };
  state.port = std::ranges::min(ports, {}, backlog);
}

inline void Nic::place(Sender& sender, Time now) {
  Sender::Scheduling& state = sender.scheduling;
  if (state.is_listed || !sender.wants_to_send()) return;
  if (state.can_change_port) [[unlikely]] {
    choose_port(sender);
  }
  if (sender.ready_at() > std::max(now, ports_[state.port].free_at)) {
    if (const Time due = sender.next_pacing_check(now); due < state.pacing_timer) {
      state.pacing_timer = due;
      set_timer(state.pacing_timer, kPacing, sender.connection());
    }
    return;
  }
  Outlet& outlet = outlets_[state.port];
  ReadyList& list = outlet.ready[sender.traffic_class()];
  (list.head == nullptr ? list.head : list.tail->scheduling.next_ready) = &sender;
  list.tail = &sender;
  state.is_listed = true;
  ++outlet.listed;
  outlet.data_waiting |= class_bit(sender.traffic_class());
  ports_[state.port].waiting |= outlet.data_waiting;
}

inline void Nic::place_again(Sender& sender, PortId serving, Time now) {
  place(sender, now);
  if (sender.scheduling.port != serving && sender.scheduling.is_listed) [[unlikely]] {
    try_send(sender.scheduling.port, now);
  }
}

inline Sender& Nic::take_ready(PortId port, unsigned traffic_class) {
  Outlet& outlet = outlets_[port];
  ReadyList& list = outlet.ready[traffic_class];
  Sender& sender = *list.head;
  list.head = std::exchange(sender.scheduling.next_ready, nullptr);
  sender.scheduling.is_listed = false;
  --outlet.listed;
  if (list.head == nullptr) {
    outlet.data_waiting ^= class_bit(traffic_class);
  } else {
    // Among many connections, each has left the cache by its next turn.
    list.head->prefetch_parts();
    prefetch_line(&table_.connections[list.head->connection()]);
    if (const Sender* after = list.head->scheduling.next_ready) prefetch(*after);
  }
  ports_[port].waiting = outlet.data_waiting | outlet.control_waiting;
  return sender;
}

// A pending timer is left alone: it finds out for itself that the deadline has moved on.
inline void Nic::watch(Sender& sender, Time now) {
  Sender::Scheduling& state = sender.scheduling;
  if (state.alarm_timer > now + sender.profile().shortest_alarm()) {
    if (const Time due = std::max(now, sender.alarm_at()); due < state.alarm_timer) {
      state.alarm_timer = due;
      set_timer(due, kAlarm, sender.connection());
    }
  }
  if (now >= state.next_sample) [[unlikely]] {
    sample_sender(sender, now);
  }
}

void Nic::sample_sender(Sender& sender, Time now) {
  if (table_.connections[sender.connection()].is_traced) {
    const SenderLimit closed = sender.has_data() ? SenderLimit::window : SenderLimit::no_data;
    tap_->on_sender(sender.connection(), sender.wants_to_send() ? SenderLimit::none : closed,
                    sender.ready_at(), now);
    return;
  }
  samples_.push_back(sender.sample(now));
  sender.scheduling.next_sample = now + table_.probe_interval;
}

void Nic::schedule(Sender& sender, Time now) {
  if (sender.needs_to_ask()) [[unlikely]] {
    send_control(sender.scheduling.port, sender.tail_probe(now), {now, 0});
  }
  watch(sender, now);
  if (sender.scheduling.is_listed) return;
  place(sender, now);
  if (sender.scheduling.is_listed) try_send(sender.scheduling.port, now);
}

void Nic::on_pacing(ConnectionId id, Time now) {
  Sender* sender = table_.connections[id].sender.get();
  if (sender == nullptr || sender->scheduling.is_closed || sender->scheduling.pacing_timer != now)
    return;
  sender->scheduling.pacing_timer = kForever;
  sender->check_pacing(now);
  schedule(*sender, now);
}

void Nic::limit_rate(Sender& sender, Rate most, Time now) {
  const Time before = sender.ready_at();
  sender.limit_rate(most);
  if (before <= now || sender.ready_at() == before) return;
  sender.scheduling.pacing_timer = now;
  set_timer(now, kPacing, sender.connection());
}

void Nic::on_port_free(PortId port, Time now) {
  if (!take_port(port, now)) return;
  serve(port, {now, kLongestLead});
  wake_when_free(port);
}

void Nic::serve(PortId port, FineInstant start) {
  Outlet& outlet = outlets_[port];
  const auto open = static_cast<ClassMask>(~ports_[port].blocked);
  if (const ClassMask control = outlet.control_waiting & open; control != 0) {
    const auto traffic_class = static_cast<unsigned>(std::bit_width(control) - 1);
    const Packet& packet = control_store_.pop_front(outlet.control[traffic_class]).packet;
    if (outlet.control[traffic_class].empty()) outlet.control_waiting ^= class_bit(traffic_class);
    ports_[port].waiting = outlet.data_waiting | outlet.control_waiting;
    ++packets_sent_;
    transmit(port, packet, start);
    return;
  }
  while ((outlet.data_waiting & open) != 0) {
    Sender& sender = take_ready(port, scheduler_.pick(port, outlet.data_waiting & open));
    if (sender.scheduling.is_closed) [[unlikely]] {
      close(table_.connections[sender.connection()]);
    } else if (sender.ready_at() <= start.time && sender.wants_to_send()) {
      send_data(sender, port, start);
      return;
    } else {
      place_again(sender, port, start.time);
      if (ports_[port].free_at > start.time) return;  // it came back here by way of another port
    }
  }
}

inline void Nic::send_data(Sender& sender, PortId port, FineInstant start) {
  last_sent_ = sender.connection();
  if (sender.scheduling.is_in_server) {
    if (const auto& receiver = table_.connections[last_sent_].receiver) prefetch(*receiver);
  }
  Packet packet = sender.next_packet(start.time, outlets_[port].listed + 1);
  if (sender.profile().cc.needs_header) {
    packet.extension = locals().extensions.take(start.time);
    sender.write_header(packet, locals().extensions.header(packet.extension), start.time);
  }
  if (is_logging_ && packet.kind == PacketKind::data) [[unlikely]] {
    packet.stamp(start.time);
  }
  scheduler_.charge(port, packet.traffic_class, packet.wire_bytes);
  ++packets_sent_;
  transmit(port, packet, start);
  if (model_ && !sender.scheduling.is_in_server) pace_by_model(packet, port, start.time);
  if (sender.profile().paths.probes) [[unlikely]] {
    if (const auto probe = sender.path_probe(start.time)) queue_control(port, *probe);
  }
  watch(sender, start.time);
  place_again(sender, port, start.time);
}

void Nic::pace_by_model(const Packet& packet, PortId port, Time now) {
  const Time next = model_->on_send(for_model(packet, table_.connections[packet.connection]), now);
  if (next <= ports_[port].free_at) return;
  ports_[port].free_at = next;
  ports_[port].free_lead = 0;
}

void Nic::queue_control(PortId port, const Packet& packet) {
  Outlet& outlet = outlets_[port];
  control_store_.push(outlet.control[packet.traffic_class], packet, {});
  outlet.control_waiting |= class_bit(packet.traffic_class);
  ports_[port].waiting |= outlet.control_waiting;
}

void Nic::send_control(PortId port, const Packet& packet, FineInstant now) {
  const Port& out = ports_[port];
  if (out.free_at <= now.time && (out.blocked & class_bit(packet.traffic_class)) == 0) {
    ++packets_sent_;
    transmit(port, packet, now);
  } else {
    queue_control(port, packet);
    wake_when_free(port);
  }
}

void Nic::unlist(Sender& sender) {
  if (!std::exchange(sender.scheduling.is_listed, false)) return;
  Outlet& outlet = outlets_[sender.scheduling.port];
  ReadyList& list = outlet.ready[sender.traffic_class()];
  Sender* before = nullptr;
  for (Sender* each = list.head; each != &sender; each = each->scheduling.next_ready) before = each;
  (before == nullptr ? list.head : before->scheduling.next_ready) =
      std::exchange(sender.scheduling.next_ready, nullptr);
  if (list.tail == &sender) list.tail = before;
  --outlet.listed;
  if (list.head == nullptr) outlet.data_waiting ^= class_bit(sender.traffic_class());
  ports_[sender.scheduling.port].waiting = outlet.data_waiting | outlet.control_waiting;
}

void Nic::close(Connection& connection) {
  Sender& sender = *connection.sender;
  sender.scheduling.is_closed = true;
  if (sender.scheduling.is_listed) return;
  connection.packets = sender.packets_sent();
  connection.retransmitted = sender.retransmitted();
  connection.timeouts = sender.timeouts();
  connection.sender.reset();
}

}  // namespace netweave
