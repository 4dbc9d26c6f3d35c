// The part of Switch that works on all of a window's arrivals at once.
#include <algorithm>
#include <tuple>

#include "net/routing/flow_hash.hpp"
#include "net/switch/switch.hpp"

namespace netweave {

struct SwitchScratch {
  struct Load {
    std::uint32_t arrivals = 0;
    std::uint32_t end = 0;  // in `by_port`
    Bytes bytes = 0;
  };
  // A packet that has left a queue long enough for a mark.
  struct Departure {
    Time time;
    PortId port;
    Bytes queued;
    Packet* packet;
  };

  std::vector<PortId> ports;  // by arrival
  bool are_all_plain = true;  // each arrival has a port, and none an extension
  std::vector<Load> loads;    // by port
  std::vector<const Arrival*> by_port;
  std::vector<Departure> departures;
};

// Runs a window one port at a time, so that a port's packets go out as one train, with no timer for
// each and with the port's state in registers. Ports affect each other only through the buffer and
// the random marks. So the outcome is that of the events in their order, provided that no packet
// can be refused or pause its sender, and that the marks are drawn afterwards in the order of time.
class Switch::ByPort {
 public:
  ByPort(Switch& owner, Batch& batch, SwitchScratch& scratch)
      : switch_(owner), batch_(batch), scratch_(scratch) {}

  [[nodiscard]] bool suits_switch() const {
    return switch_.is_usual_ && switch_.paused_classes_ == 0 && !switch_.gives_credit_ &&
           switch_.scheduling_.usual()->scheduler.is_by_priority() && scratch_.are_all_plain &&
           batch_.has_only_port_timers();
  }

  // Supposes that all arrivals wait and that nothing leaves.
  bool has_room() {
    scratch_.loads.assign(switch_.port_count_, {});
    const Bytes rounding = switch_.cell_ - 1;
    Bytes free = switch_.buffer_.free();
    for (std::size_t index = 0; index < batch_.size(); ++index) {
      const Bytes bytes = batch_[index].as<Packet>().wire_bytes + rounding;
      SwitchScratch::Load& load = scratch_.loads[scratch_.ports[index]];
      ++load.arrivals;
      load.bytes += bytes;
      free -= bytes;
    }
    for (std::size_t port = 0; port < switch_.port_count_; ++port) {
      if (free < 0 || !has_room(static_cast<PortId>(port), free)) return false;
    }
    return true;
  }

  void run() {
    group_arrivals();
    batch_.take_port_timers([&](std::uint32_t port) { switch_.ports_[port].has_timer = false; });
    for (std::size_t port = 0; port < switch_.port_count_; ++port) {
      const SwitchScratch::Load& load = scratch_.loads[port];
      run_port(static_cast<PortId>(port),
               std::span(scratch_.by_port).subspan(load.end - load.arrivals, load.arrivals));
      switch_.wake_when_free(static_cast<PortId>(port));
    }
    draw_marks();
  }

 private:
  [[nodiscard]] bool has_room(PortId id, Bytes free) const {
    const Port& port = switch_.ports_[id];
    if (!port.is_plain || port.blocked != 0) return false;
    Bytes longest = 0;
    for (unsigned waiting = port.waiting; waiting != 0; waiting &= waiting - 1)
      longest = std::max(longest, switch_.queue_at(id, std::countr_zero(waiting)).bytes);
    // No class has a lower threshold than class 0.
    const PortBudget& budget = switch_.buffer_.budget(id);
    Bytes most = budget.threshold(budget.lossy_alpha, 0, free);
    if (switch_.marks_at_enqueue_) most = std::min(most, curve(id).kmin);
    return longest + scratch_.loads[id].bytes <= most;
  }

  [[nodiscard]] const EcnCurve& curve(PortId port) const {
    return switch_.marking_.usual()->budgets[port].ecn;
  }

  void group_arrivals() {
    std::uint32_t first = 0;
    for (SwitchScratch::Load& load : scratch_.loads)
      load.end = std::exchange(first, first + load.arrivals);
    if (scratch_.by_port.size() < batch_.size()) scratch_.by_port.resize(2 * batch_.size());
    for (std::size_t index = 0; index < batch_.size(); ++index)
      scratch_.by_port[scratch_.loads[scratch_.ports[index]].end++] = &batch_[index];
  }

  [[gnu::noinline]] void run_port(PortId id, std::span<const Arrival* const> arrivals) {
    Switch& owner = switch_;
    Port port = owner.ports_[id];
    const ClassMask strict = owner.scheduling_.usual()->scheduler.strict();
    const Bytes kmin = curve(id).kmin;
    Bytes peak = 0;
    Bytes growth = 0;  // of the buffer's use
    std::int64_t departures = 0;
    const auto send = [&](const Packet& packet, PortId from, FineInstant start)
                          __attribute__((always_inline)) {
                            Packet& sent = owner.transmit_plain(port, packet, start);
                            owner.note_passage(packet, from, sent);
                            return &sent;
                          };
    for (std::size_t index = 0;; ++index) {
      // Timers run before the arrivals of their instant.
      const Time limit = index < arrivals.size() ? arrivals[index]->time + 1 : batch_.end();
      for (; either(port.waiting != 0, port.free_at, limit) < limit; ++departures) {
        const std::uint8_t lane = ClassScheduler::foremost(port.waiting, strict);
        Queue& queue = owner.queue_at(id, lane);
        const PacketStore::Slot& slot = owner.store_.pop_front(queue.packets);
        const Bytes size = owner.in_cells(slot.packet);
        const Bytes left = queue.bytes -= size;
        growth -= size;
        port.queue_bytes -= slot.packet.wire_bytes;
        port.waiting ^= either<ClassMask>(queue.packets.empty(), class_bit(lane), 0);
        const Time start = port.free_at;
        Packet* sent = send(slot.packet, slot.from.port, {start, kLongestLead});
        if (left > kmin) scratch_.departures.push_back({start, id, left, sent});
      }
      if (index == arrivals.size()) break;
      batch_.count_arrival();
      const Arrival& arrival = *arrivals[index];
      const auto& packet = arrival.as<Packet>();
      if (port.free_at <= arrival.time) {
        send(packet, arrival.port, {arrival.time, arrival.lead});
        continue;
      }
      Queue& queue = owner.queue_at(id, packet.traffic_class);
      const Bytes size = owner.in_cells(packet);
      queue.bytes += size;
      growth += size;
      port.queue_bytes += packet.wire_bytes;
      port.waiting |= class_bit(packet.traffic_class);
      peak = std::max(peak, port.queue_bytes);
      owner.store_.push(queue.packets, packet, {arrival.port, packet.traffic_class}).queued_at =
          arrival.time;
    }
    owner.ports_[id] = port;
    owner.note_peak(id, peak);
    owner.buffer_.force_lossy(growth);
    batch_.count_timers(departures);
  }

  // The packets are still in their outboxes.
  void draw_marks() {
    std::ranges::sort(scratch_.departures, {}, [](const SwitchScratch::Departure& each) {
      return std::pair(each.time, each.port);
    });
    for (const auto& [time, port, queued, packet] : scratch_.departures) {
      if (packet->kind != PacketKind::data ||
          !curve(port).marks(queued, *switch_.marking_.usual()->random))
        continue;
      packet->is_marked = true;
      switch_.count_mark(port, *packet, time);
    }
    scratch_.departures.clear();
  }

  Switch& switch_;
  Batch& batch_;
  SwitchScratch& scratch_;
};

void Switch::prefetch_queues(std::size_t arrivals) {
  if (arrivals < port_count_) return;
  prefetch_bytes(ports_.data(), port_count_ * sizeof(Port));
  if (const auto slots = store_.slots(); slots.size() <= 2 * arrivals) {
    prefetch_bytes(slots.data(), slots.size_bytes());
    return;
  }
  for (std::size_t port = 0; port < port_count_; ++port) {
    for (unsigned waiting = ports_[port].waiting; waiting != 0; waiting &= waiting - 1)
      prefetch(store_[queue_at(static_cast<PortId>(port), std::countr_zero(waiting)).packets.head]);
  }
}

// Returns each arrival's port, or kOwnPort where on_arrival() has to find it. In a loop of its own,
// one packet's look-up and hash overlap with the next one's.
std::span<const PortId> Switch::route_ahead(const Batch& batch, const FlowHash& hash) {
  ThreadLocals& own = locals();
  if (!own.switch_scratch) own.switch_scratch = std::make_shared<SwitchScratch>();
  SwitchScratch& scratch = *own.switch_scratch;
  if (scratch.ports.size() < batch.size()) scratch.ports.resize(2 * batch.size());
  scratch.are_all_plain = true;
  for (std::size_t index = 0; index < batch.size(); ++index) {
    const Arrival& arrival = batch[index];
    const auto& packet = arrival.as<Packet>();
    std::span<const PortId> candidates;
    if ((arrival.port & kLinkFrameBit) == 0 && !packet.is_partly_here)
      candidates = routes_.next_hops(id(), packet.dst);
    if (candidates.empty()) {
      scratch.ports[index] = kOwnPort;
      scratch.are_all_plain = false;
      continue;
    }
    scratch.ports[index] = hash.pick(packet, candidates);
    if (packet.extension == kNoId) continue;
    scratch.are_all_plain = false;
    const std::span<HopRecord> records = own.extensions.hops(packet.extension);
    if (packet.kind == PacketKind::data && packet.switches < records.size())
      prefetch(records[packet.switches]);
  }
  return scratch.ports;
}

// After route_ahead(). Returns false, with nothing done, if the events have to run one by one.
bool Switch::run_by_port(Batch& batch) {
  // Looking at every port pays only if most have packets.
  if (batch.size() < port_count_) return false;
  ByPort by_port(*this, batch, *locals().switch_scratch);
  if (!by_port.suits_switch() || !by_port.has_room()) return false;
  by_port.run();
  return true;
}

}  // namespace netweave
