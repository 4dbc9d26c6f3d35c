#include "net/switch/by_port.hpp"

#include <algorithm>
#include <bit>

namespace netweave {
namespace {

// Moves on to the first arrival from `key` on. It is seldom more than two away, and those steps
// take no branch.
[[gnu::always_inline]] inline void pass_arrivals(const WindowScratch::Entry*& next,
                                                 WindowScratch::Key key) {
  next += static_cast<int>(next[0].key < key) + static_cast<int>(next[1].key < key);
  while (next->key < key) [[unlikely]] {
    ++next;
  }
}

}  // namespace

bool Switch::run_by_port(Batch& batch) {
  // Looking at every port pays only if most have packets.
  return batch.size() >= 4 * port_count_ && ByPort(*this, batch, *locals().window_scratch).run();
}

bool Switch::ByPort::run() {
  if (!suits_switch() || !count_arrivals()) return false;
  has_lossless_ ? line_up<true>() : line_up<false>();
  if (!has_room()) return false;
  batch_.take_port_timers([&](std::uint32_t port) { switch_.ports_[port].has_timer = false; });
  for (PortId port = 0; port < port_count_; ++port) {
    const auto& [weighted, strict] = scratch_.lines[port];
    if (strict.first != strict.end) {
      run_port<true>(port);
    } else if (weighted.first != weighted.end) {
      run_port<false>(port);
    }
  }
  draw_marks();
  update_buffer();
  keep_unsent();
  return true;
}

bool Switch::ByPort::suits_switch() const {
  return switch_.is_usual_ && !switch_.gives_credit_ && !switch_.is_pausing_a_peer() &&
         switch_.scheduling_.usual()->scheduler.is_by_priority() && scratch_.are_all_routed &&
         batch_.has_only_port_timers() && batch_.size() < WindowScratch::kNumberMask;
}

// Returns whether all ports are free to send, and have at most a weighted and a strict class.
bool Switch::ByPort::count_arrivals() {
  unsigned classes = 0;
  for (const Port& port : switch_.ports_) {
    if (!port.is_plain || (port.blocked | port.pauses_to_send) != 0) return false;
    classes |= port.waiting;
  }
  strict_ = switch_.scheduling_.usual()->scheduler.strict();
  scratch_.lines.assign(port_count_, {});
  Bytes bytes = 0;
  for (std::size_t index = 0; index < batch_.size(); ++index) {
    const Packet& packet = *scratch_.packets[index];
    ++scratch_.lines[scratch_.ports[index]][is_strict(packet)].arrivals;
    classes |= class_bit(packet.traffic_class);
    bytes += packet.wire_bytes;
  }
  bytes += static_cast<Bytes>(batch_.size()) * (switch_.cell_ - 1);
  least_free_ = switch_.buffer_.free() - bytes;
  has_lossless_ = (classes & switch_.paused_classes_) != 0;
  for (const bool strict : {false, true}) {
    const unsigned own = classes & (strict ? strict_ : ~strict_);
    if ((own & (own - 1)) != 0) return false;
    classes_[strict ? 1 : 0] = static_cast<std::uint8_t>(own == 0 ? 0 : std::countr_zero(own));
  }
  return least_free_ >= 0 && std::in_range<std::uint32_t>(bytes);
}

// Adds as many of a queue's packets as could leave within the window.
WindowScratch::Entry* Switch::ByPort::add_waiting(PortId id, unsigned traffic_class,
                                                  Entry* next) const {
  const Port& port = switch_.ports_[id];
  const PacketStore::Queue& queue = switch_.queue_at(id, traffic_class).packets;
  std::int64_t time_left = std::max<Time>(0, end_ + 1 - port.free_at) << kFineBits;
  for (std::uint32_t index = queue.head; time_left > 0;) {
    const PacketStore::Slot& slot = switch_.store_[index];
    *next++ = {WindowScratch::kEarlierWindow,
               &slot.packet,
               slot.packet.wire_bytes,
               0,
               0,
               slot.from.port,
               0};
    time_left -= port.clock.fine_duration(slot.packet.wire_bytes);
    if (index == queue.tail) break;
    index = slot.next;
  }
  return next;
}

template <bool kHasLossless>
void Switch::ByPort::line_up() {
  if (kHasLossless) scratch_.accounts.assign(port_count_, {});
  const std::size_t most = batch_.size() + switch_.store_.size() + (4 * switch_.port_count_);
  if (scratch_.entries.size() < most) scratch_.entries.resize(2 * most);
  if (scratch_.arrivals.size() < batch_.size()) scratch_.arrivals.resize(2 * batch_.size());
  Entry* next = scratch_.entries.data();
  for (PortId port = 0; port < port_count_; ++port) {
    for (const unsigned strict : {0U, 1U}) {
      Line& line = scratch_.lines[port][strict];
      line.first = line.first_unsent = next;
      if ((switch_.ports_[port].waiting & (strict != 0 ? strict_ : ~strict_)) != 0)
        next = add_waiting(port, classes_[strict], next);
      line.first_arrival = line.end = next;
      next += line.arrivals + 2;
    }
  }
  for (std::size_t index = 0; index < batch_.size(); ++index) {
    const Arrival& arrival = batch_[index];
    const auto& packet = arrival.as<Packet>();
    const unsigned strict = is_strict(packet);
    Line& line = scratch_.lines[scratch_.ports[index]][strict];
    const Key key = ((arrival.time - end_) << WindowScratch::kNumberBits) + static_cast<Key>(index);
    Entry* entry = scratch_.arrivals[index] = line.end++;
    *entry = {key + 1,    &packet,      packet.wire_bytes, line.wire_bytes,
              line.cells, arrival.port, arrival.lead};
    line.wire_bytes += packet.wire_bytes;
    const Bytes cells = switch_.in_cells(packet);
    line.cells += static_cast<std::uint32_t>(cells);
    if (kHasLossless) scratch_.accounts[arrival.port][strict].held += cells;
  }
  for (auto& both : scratch_.lines) {
    for (const Line& line : both) {
      line.end[0] = {WindowScratch::kWindowEnd, nullptr, 0, line.wire_bytes, line.cells, 0, 0};
      line.end[1].key = WindowScratch::kWindowEnd;
    }
  }
}

template <bool kHasBothClasses>
void Switch::ByPort::run_port(PortId id) {
  auto& [weighted_line, strict_line] = scratch_.lines[id];
  Port& real_port = switch_.ports_[id];
  Port port = real_port;
  Entry* weighted = weighted_line.first;
  Entry* strict = strict_line.first;
  // The first arrivals that are still to come.
  const Entry* coming_weighted = weighted_line.first_arrival;
  const Entry* coming_strict = strict_line.first_arrival;
  const Key first_turn = std::max(key_at(port.free_at), std::min(weighted->key, strict->key));
  if (first_turn >= WindowScratch::kWindowEnd) return;

  // By class, the cells that were queued at the start, less those that have left.
  std::array<Bytes, 2> cells{switch_.queue_at(id, classes_[0]).bytes,
                             switch_.queue_at(id, classes_[1]).bytes};
  const Bytes kmin = curve(id).kmin;
  const bool may_mark = !switch_.marks_at_enqueue_ && std::max(cells[0] + weighted_line.cells,
                                                               cells[1] + strict_line.cells) > kmin;
  const Bytes queue_base = port.queue_bytes + port.tx_bytes;
  Bytes peak = 0;
  std::int64_t timers = 0;
  std::int64_t data_hops = 0;
  Outboxes::Train train = switch_.train_to(port.peer_process, time_of(first_turn) + port.transit);
  const Time window_end = end_;
  std::size_t until_prefetch = until_prefetch_;
  for (Key free = key_at(port.free_at);;) {
    const Key turn =
        std::max(free, kHasBothClasses ? std::min(weighted->key, strict->key) : weighted->key);
    if (turn >= WindowScratch::kWindowEnd) break;
    const bool takes_strict = kHasBothClasses && strict->key <= turn;
    Entry& entry = weighted[either<std::ptrdiff_t>(takes_strict, strict - weighted, 0)];
    strict += static_cast<int>(takes_strict);
    weighted += static_cast<int>(!takes_strict);
    const bool has_waited = turn == free;
    timers += static_cast<int>(has_waited);

    pass_arrivals(coming_weighted, turn + 1);
    Bytes queued = queue_base - port.tx_bytes + coming_weighted->wire_before;
    if (kHasBothClasses) {
      pass_arrivals(coming_strict, turn + 1);
      queued += coming_strict->wire_before;
    }
    peak = std::max(peak, either<Bytes>(has_waited, queued, 0));

    const Time start = window_end + (turn >> WindowScratch::kNumberBits);
    const Bytes sent_before = port.tx_bytes;
    const FineInstant end = occupy(port, {start, either(has_waited, kLongestLead, entry.lead)},
                                   port.clock, entry.wire_bytes);
    Arrival& arrival = train.post();
    arrival.time = end.time + port.transit;
    arrival.node = port.peer;
    arrival.port = port.peer_port;
    arrival.lead = end.lead;
    const Packet& packet = *entry.packet;
    Packet& sent = arrival.store(packet);
    data_hops += static_cast<int>(packet.carries_data());
    if (packet.extension == kNoId) [[likely]] {
      switch_.note_passage(packet, entry.from, sent);
    } else {
      record_hop(id, entry, sent, {start, sent_before, queued - entry.wire_bytes, 0, 0, 0});
    }
    if (may_mark) {
      const Bytes left = (cells[takes_strict ? 1 : 0] -= switch_.in_cells(packet)) +
                         (takes_strict ? coming_strict : coming_weighted)->cells_before;
      if (has_waited && left > kmin) scratch_.markables.push_back({start, id, left, &sent});
    }
    entry.key = either(has_waited, turn, WindowScratch::kNeverWaited);
    if (--until_prefetch == 0) {
      until_prefetch = Batch::kArrivalsPerPrefetch;
      batch_.prefetch_mail();
    }
    if (end.time >= window_end) break;
    free = (end.time - window_end) << WindowScratch::kNumberBits;
  }
  until_prefetch_ = until_prefetch;
  weighted_line.first_unsent = weighted;
  strict_line.first_unsent = strict;
  real_port.queue_bytes -= port.tx_bytes - real_port.tx_bytes;
  real_port.tx_bytes = port.tx_bytes;
  real_port.free_at = port.free_at;
  real_port.free_lead = port.free_lead;
  switch_.note_peak(id, peak);
  switch_.count_data_hops(data_hops);
  batch_.count_timers(timers);
}

// As leave_slow_path() does. `seen` has what the port has sent and holds.
[[gnu::always_inline]] inline void Switch::ByPort::record_hop(PortId id, const Entry& entry,
                                                              Packet& sent,
                                                              const HopRecord& seen) const {
  const Packet& packet = *entry.packet;
  if (packet.kind != PacketKind::data) return;
  sent.sack = extended(packet.sack, switch_.trail_bits_, entry.from);
  const std::span<HopRecord> records = switch_.locals().extensions.hops(packet.extension);
  if (packet.switches >= records.size()) return;
  const Time since = entry.key == WindowScratch::kEarlierWindow
                         ? PacketStore::slot_of(packet).queued_at
                         : time_of(entry.key);
  const PortSpec& spec = switch_.details_[id].spec;
  records[packet.switches] = {seen.time, seen.tx_bytes, seen.queue_bytes,
                              spec.rate, spec.link,     seen.time - since};
  sent.switches = packet.switches + 1;
}

// The packets are still in their outboxes.
void Switch::ByPort::draw_marks() {
  std::ranges::sort(scratch_.markables, {}, [](const WindowScratch::Markable& each) {
    return std::pair(each.time, each.port);
  });
  for (const auto& [time, port, queued, packet] : scratch_.markables) {
    if (packet->kind != PacketKind::data ||
        !curve(port).marks(queued, *switch_.marking_.usual()->random))
      continue;
    packet->is_marked = true;
    switch_.count_mark(port, *packet, time);
  }
  scratch_.markables.clear();
}

// All that have left go first, since adding to the store may move its packets.
void Switch::ByPort::keep_unsent() {
  for (PortId id = 0; id < port_count_; ++id) {
    for (const unsigned strict : {0U, 1U}) {
      const Line& line = scratch_.lines[id][strict];
      const std::span gone = line.sent_from_store();
      if (gone.empty()) continue;
      Queue& queue = switch_.queue_at(id, classes_[strict]);
      for (const Entry& entry : gone) queue.bytes -= switch_.in_cells(*entry.packet);
      switch_.store_.pop_through(queue.packets, *gone.back().packet, gone.size());
      if (queue.packets.empty()) switch_.ports_[id].waiting ^= class_bit(classes_[strict]);
    }
  }
  for (PortId id = 0; id < port_count_; ++id) {
    Port& port = switch_.ports_[id];
    for (const unsigned strict : {0U, 1U}) {
      const Line& line = scratch_.lines[id][strict];
      port.queue_bytes += line.wire_bytes;
      const std::span unsent = line.unsent_arrivals();
      if (unsent.empty()) continue;
      const std::uint8_t lane = classes_[strict];
      Queue& queue = switch_.queue_at(id, lane);
      queue.bytes += line.cells - unsent.front().cells_before;
      port.waiting |= class_bit(lane);
      for (const Entry& entry : unsent) {
        switch_.store_.push(queue.packets, *entry.packet, {entry.from, lane}).queued_at =
            time_of(entry.key);
      }
    }
    switch_.note_peak(id, port.queue_bytes);
    switch_.wake_when_free(id);
  }
}

}  // namespace netweave
