#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/kernel/node.hpp"
#include "core/processor.hpp"
#include "core/results/class_counters.hpp"
#include "net/extensions.hpp"
#include "net/links/port.hpp"
#include "net/links/tap.hpp"

namespace netweave {

struct WindowScratch;

// What the devices of one thread share.
struct alignas(64) ThreadLocals {
  Extensions extensions;
  std::vector<LinkEvent> events;
  std::shared_ptr<WindowScratch> window_scratch = {};  // made when first needed
};

struct Wiring {
  NodeId id = 0;
  std::vector<Port> ports;
  std::vector<PortDetail> details;
};

// Records that a reduction tree has lost a packet.
struct TreeLoss {
  std::uint32_t addressee = 0;  // the index of its TreeAddress
  LinkId link = 0;
  DropCause cause = DropCause::loss;

  bool operator==(const TreeLoss&) const = default;
};

// A switch or a host, as far as the link layer goes: sending, pauses, credits and link faults.
class Device : public Node {
 public:
  explicit Device(Wiring wiring);

  // `locals` has one element for each of the kernel's threads.
  void use(std::span<ThreadLocals> locals) { locals_ = locals.data(); }

  [[nodiscard]] std::size_t port_count() const final { return ports_.size(); }
  [[nodiscard]] std::span<const Port> ports() const { return ports_; }
  [[nodiscard]] std::span<const PortDetail> details() const { return details_; }
  [[nodiscard]] const PortDetail& detail(PortId port) const { return details_[port]; }

  // Returns what happened on a port since the previous call. Sampling changes no result.
  LinkSample sample(PortId port, Time now);
  [[nodiscard]] LinkTotals totals(PortId port, Time now) const;
  [[nodiscard]] virtual double peak_xoff_use(PortId /*from*/) const { return 0; }
  [[nodiscard]] virtual std::int64_t packets_held() const = 0;
  [[nodiscard]] std::int64_t data_hops() const { return data_hops_; }
  // Counts only hosts' packets, whereas the links' drops include pause frames.
  [[nodiscard]] std::int64_t packets_dropped() const { return packets_dropped_; }
  [[nodiscard]] std::span<const TreeLoss> tree_losses() const { return tree_losses_; }
  // The time of the last thing that happened here, other than an arrival.
  [[nodiscard]] Time last_activity() const { return last_activity_; }

  // Turns on counters by class, before the run. All packets then take the slow path, which changes
  // no result.
  void count_by_class();
  // Shows the device's packets to `tap`, which must outlive the run. They take the slow path too.
  void set_tap(Tap& tap);
  // Appends the counters of the classes that were used.
  void list_class_counters(Time now, std::vector<ClassCounters>& rows) const;
  // The longest time from deciding on a pause until the peer obeyed it, or kNever without a pause.
  [[nodiscard]] Time pause_response() const { return pause_response_; }
  // When the device first marked a packet, and when it first learnt that one of its own was marked.
  // Each is kForever until then.
  [[nodiscard]] Time first_mark() const { return first_mark_; }
  [[nodiscard]] Time first_echo() const { return first_echo_; }

 protected:
  enum LinkTimer : std::uint8_t {
    kPortFree = kPortTimer,
    kPauseExpiry,
    kPauseRefresh,
    kFirstOwnTimer
  };

  static std::uint32_t lane_index(PortId port, unsigned traffic_class) {
    return (std::uint32_t{port} * kTrafficClasses) + traffic_class;
  }

  // Sends the next packet of an eligible class. The port is free.
  virtual void serve(PortId port, FineInstant start) = 0;
  virtual void on_paused(PortId /*port*/, unsigned /*traffic_class*/, Time /*now*/) {}
  // The packet is dropped here or on a link from here, and still has its header fields.
  virtual void on_lost(const Packet& /*packet*/) {}

  // Returns whether a packet may be served now, at a timer of kind kPortFree.
  bool take_port(PortId id, Time now) {
    Port& port = ports_[id];
    port.has_timer = false;
    if (port.free_at == now && port.pauses_to_send == 0) [[likely]] {
      return port.eligible() != 0;
    }
    try_send(id, now);
    return false;
  }
  [[gnu::always_inline]] void wake_when_free(PortId id) {
    Port& port = ports_[id];
    if (port.has_timer || (port.eligible() | port.pauses_to_send) == 0) return;
    port.has_timer = true;
    set_port_timer(port.free_at, id);
  }
  // Sends what has become possible, now or as soon as the port is free.
  void try_send(PortId id, Time now);

  // Keeps the port busy for one frame, and returns when that ends.
  [[gnu::always_inline]] static FineInstant occupy(Port& port, FineInstant start, ByteClock clock,
                                                   Bytes bytes) {
    start.lead =
        std::min(start.lead, either(start.time == port.free_at, port.free_lead, kLongestLead));
    FineInstant end = start.after(clock.fine_duration(bytes));
    end.time = std::max(end.time, start.time + 1);
    port.free_at = end.time;
    port.free_lead = end.lead;
    port.tx_bytes += bytes;
    return end;
  }

  // Sends a packet on a free port. `start` may precede its whole picosecond by as much as the
  // packet was ready early.
  [[gnu::always_inline]] void transmit(PortId id, const Packet& packet, FineInstant start) {
    if (ports_[id].is_plain) [[likely]] {
      transmit_plain(ports_[id], packet, start);
    } else {
      data_hops_ += static_cast<int>(packet.carries_data());
      transmit_slow_path(id, packet, start);
    }
  }
  // The same on a port that is_plain. Returns the copy that will arrive.
  [[gnu::always_inline]] Packet& transmit_plain(Port& port, const Packet& packet,
                                                FineInstant start) {
    data_hops_ += static_cast<int>(packet.carries_data());
    const FineInstant end = occupy(port, start, port.clock, packet.wire_bytes);
    return post(port.peer_process, port.peer, port.peer_port, {end.time + port.transit, end.lead})
        .store(packet);
  }
  // For a device that posts packets itself.
  void count_data_hops(std::int64_t count) { data_hops_ += count; }
  [[gnu::noinline]] void drop(PortId port, const Packet& packet, DropCause cause);
  void count_mark(PortId port, const Packet& packet, Time now);
  void count_echo(Time now) { first_echo_ = std::min(first_echo_, now); }
  void count(PortId port, unsigned traffic_class, std::int64_t ClassCounters::* counter,
             std::int64_t amount = 1) {
    if (!by_class_.empty()) by_class_[lane_index(port, traffic_class)].*counter += amount;
  }

  // Pauses or resumes one class of the peer.
  void set_peer_paused(PortId port, unsigned traffic_class, bool paused, Time now);
  [[nodiscard]] bool is_pausing_a_peer() const { return paused_peers_ > 0; }
  // Tells the peer that a packet which came in at `port` has left the receive buffer.
  void return_credit(PortId port, const Packet& packet, Time now);
  void on_link_frame(const Arrival& arrival);
  void on_link_timer(Time now, std::uint8_t kind, std::uint32_t index);
  void update_blocked(PortId port, Time now);
  void record(LinkEventKind kind, PortId port, unsigned traffic_class, Time now);

  [[nodiscard]] ThreadLocals& locals() const { return locals_[worker_index()]; }

  std::vector<Port> ports_;
  std::vector<PortDetail> details_;
  Tap* tap_ = nullptr;
  Time waited_for_tap_ = 0;  // by the packet that is about to be sent

 private:
  // When a frame's head and tail reach the peer, or why it is lost.
  struct Crossing {
    FineInstant head;
    FineInstant tail;
    std::optional<DropCause> loss;
  };

  // Returns the packet's size rounded up to whole credit blocks. A block is usually a power of two,
  // which avoids a slow division.
  static Bytes cost_of(const Packet& packet, Bytes block) {
    if ((block & (block - 1)) == 0) return (packet.wire_bytes + block - 1) & -block;
    return divide_up(packet.wire_bytes, block) * block;
  }

  static Crossing cross_at(Rate rate, Port& port, const PortSpec& spec, Bytes bytes,
                           FineInstant start);
  [[gnu::noinline]] Crossing cross_impaired(PortId id, Bytes bytes, FineInstant start);
  Crossing cross(PortId id, Bytes bytes, FineInstant start);
  void transmit_slow_path(PortId id, const Packet& packet, FineInstant start);
  [[gnu::noinline]] void transmit_watched(PortId id, const Packet& packet, FineInstant start);
  void complete(PortId id, const Packet& packet, const Crossing& crossing, Time now);
  Transmission transmission(PortId id, const Crossing& crossing, Time start);
  void spend_credit(PortId id, unsigned traffic_class, Bytes cost, Time now);
  void send_pause_frame(PortId id, Time now);
  void pause(PortId id, unsigned traffic_class, Time now, Time duration);
  void resume(PortId id, unsigned traffic_class, Time now);

  std::int64_t data_hops_ = 0;
  ThreadLocals* locals_ = nullptr;
  bool is_watched_ = false;  // by a tap, or by counters for each class
  int paused_peers_ = 0;     // each class of each counts
  Time last_replay_ = 0;
  std::int64_t packets_dropped_ = 0;
  Time last_activity_ = 0;
  std::vector<TreeLoss> tree_losses_;    // without duplicates
  std::vector<ClassCounters> by_class_;  // by lane_index; empty unless asked for
  std::vector<Time> pause_decided_;      // by port: when an unsent pause was decided
  Time pause_response_ = kNever;
  Time first_mark_ = kForever;
  Time first_echo_ = kForever;
};

}  // namespace netweave
