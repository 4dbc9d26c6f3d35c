#pragma once

#include "net/links/device.hpp"
#include "net/packet_store.hpp"
#include "net/routing/routes.hpp"
#include "net/switch/shared_buffer.hpp"

namespace netweave {

// An output-queued switch with a shared buffer. A packet leaves the buffer when it starts to be
// sent, so one that finds its port idle never enters it.
class Switch : public Device {
 public:
  using Source = PacketStore::Source;

  // The model, plan and routes must outlive it. `seed` is its own.
  Switch(Wiring wiring, const SwitchModel& model, const SwitchPlan& plan, const Routes& routes,
         const TrafficFacts& traffic, std::uint64_t seed);

  void prefetch_state(std::size_t arrivals) override;
  void on_arrival(Arrival& arrival) override;
  void on_timer(Time now, std::uint8_t kind, std::uint32_t index) override;

  [[nodiscard]] double peak_xoff_use(PortId from) const override {
    return buffer_.peak_xoff_use(from);
  }
  [[nodiscard]] std::int64_t packets_held() const override { return store_.size(); }
  // Where the packets in one queue came in.
  [[nodiscard]] std::vector<Source> sources(PortId port, unsigned traffic_class) const;

 protected:
  enum OwnTimer : std::uint8_t {
    kTailArrived = kFirstOwnTimer,
    kWatchdog,
    kWatchdogRestore,
    kFirstDerivedTimer
  };
  // The source of a packet that was made here, for which no link is charged.
  static constexpr PortId kOwnPort = 0xffff;

  // Sends a packet that was made here. A lossy class queues it like any other; in a lossless one
  // it waits in its maker's memory, unless it stands in for one that came in at `from`.
  void originate(Packet& packet, Source from, PortId to, FineInstant now);

 private:
  struct Queue {
    PacketStore::Queue packets;
    Bytes bytes = 0;  // in whole cells
  };

  Queue& queue_at(PortId port, unsigned traffic_class) {
    return queues_[(traffic_class * port_count_) + port];
  }
  [[nodiscard]] Bytes in_cells(const Packet& packet) const {
    return cell_ == 1 ? packet.wire_bytes : divide_up(packet.wire_bytes, cell_) * cell_;
  }

  // Out of line, to keep them off the path of a Clos.
  [[gnu::noinline]] PortId steer(Packet& packet, PortId from, std::span<const PortId> candidates,
                                 Time now);
  [[gnu::noinline]] std::uint8_t pick_lane(PortId port);
  [[gnu::noinline]] void give_credit(Source from, const Packet& packet, Time now);

  std::uint8_t pick_class(PortId port);
  void change_lane(Packet& packet, PortId from, PortId to) const;
  void forward(Packet& packet, Source from, PortId to, FineInstant now);
  void send(Packet& packet, PortId to, FineInstant start);
  void enqueue(Packet& packet, Source from, PortId to, Time now);
  void push(Packet& packet, Source from, PortId to, Time now);
  bool admit(const Packet& packet, Source from, PortId to, Time now);
  void overflow(Packet& packet, Source from, PortId to, Time now);
  void shed(Packet& packet, Source from, PortId to, Time now);
  void mark(Packet& packet, PortId to, Bytes queued, Time now);
  void dequeued(const PacketStore::Slot& slot, PortId to, Time now);
  void serve(PortId port, FineInstant start) final;
  void await_tail(const Arrival& arrival, Source from, PortId to);

  void on_paused(PortId port, unsigned traffic_class, Time now) final;
  void check_watchdog(PortId port, unsigned traffic_class, Time now);

  const Routes& routes_;
  std::unique_ptr<RoutingPolicy> policy_;
  PacketStore store_;
  std::vector<Queue> queues_;
  std::size_t port_count_;
  Bytes cell_;
  ClassMask paused_classes_;  // those that PFC protects
  bool gives_credit_;
  bool marks_at_enqueue_;
  bool changes_lanes_;
  bool steers_;  // or changes lanes
  SharedBuffer buffer_;
  Random random_;
  ClassScheduler scheduler_;
  const SwitchModel& model_;
  const VirtualLanes& lanes_;
  std::vector<std::uint8_t> last_lane_;  // served, by port and class
};

}  // namespace netweave
