#pragma once

#include "net/links/device.hpp"
#include "net/packet_store.hpp"
#include "net/path_trail.hpp"
#include "net/routing/routes.hpp"
#include "net/switch/running_programs.hpp"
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

  // The thresholds, marking and scheduler that a running switch takes on.
  struct Change {
    Change(const SwitchModel& before, const Config& keys);

    SwitchModel model;
    std::optional<SwitchPlan> plan;
    // By RunningPrograms::User: whether its keys have other values than before.
    std::array<bool, RunningPrograms::kFirstProgram> is_new = {};
  };
  // Between windows. Queues keep their packets. A model whose keys have changed starts afresh, and
  // may set timers.
  void apply(std::shared_ptr<const Change> change, Time now);
  [[nodiscard]] const SwitchModel& present_model() const {
    return change_ ? change_->model : model_;
  }

  // Before the run. The observer sees enqueues, dequeues and drops, and must change nothing.
  void add_observer(SwitchProgram& observer);

  void on_start() override;
  void run(Batch& batch) override;
  void on_arrival(Arrival& arrival) override;
  void on_timer(Time now, std::uint8_t kind, std::uint32_t index) override;

  [[nodiscard]] double peak_xoff_use(PortId from) const override {
    return buffer_.peak_xoff_use(from);
  }
  [[nodiscard]] std::int64_t packets_held() const override { return store_.size(); }
  // Packets that ended here without being dropped, and that began here.
  [[nodiscard]] std::int64_t packets_taken() const { return packets_taken_; }
  [[nodiscard]] std::int64_t packets_made() const { return packets_made_; }
  // Where the packets in one queue came in.
  [[nodiscard]] std::vector<Source> sources(PortId port, unsigned traffic_class) const;

 protected:
  enum OwnTimer : std::uint8_t {
    kTailArrived = kFirstOwnTimer,
    kWatchdog,
    kWatchdogRestore,
    kProgramTimer,
    kProgramOutput,
    kFirstDerivedTimer
  };
  // The source of a packet that was made here, for which no link is charged.
  static constexpr PortId kOwnPort = Visit::kMadeHere;

  // Sends a packet that was made here. A lossy class queues it like any other; in a lossless one
  // it waits in its maker's memory, unless it stands in for one that came in at `from`.
  void originate(Packet& packet, Source from, PortId to, FineInstant now);

  // Moves what waits at a port, which the routes no longer use, to the ports that they do.
  void reroute_queues(PortId port, Time now);

  // These are for a switch that keeps packets aside from its ports' queues; see switch_aside.cpp.
  // Those that return false have disposed of the packet.
  PacketStore& store() { return store_; }
  std::unique_ptr<RoutingPolicy>& policy() { return policy_; }
  bool passes_programs(Packet& packet, Source from, PortId to, Time now);
  // Takes buffer for a packet that is to join `queued` bytes. It may pause the sender.
  bool admit_aside(Packet& packet, Source from, PortId to, Bytes queued, Time now);
  bool admit_unpaused(Packet& packet, Source from, PortId to, Time now) {
    return admit_released(packet, from, to, now);
  }
  void admit_regardless(const Packet& packet, Source from);
  // For a packet that one of those three has admitted, and for one that none has.
  void queue_from_aside(Packet& packet, Source from, PortId to, FineInstant now);
  void send_on(Packet& packet, Source from, PortId to, FineInstant now);
  // Counts bytes that wait elsewhere towards a queue's depth. They take no buffer here.
  void add_backlog(PortId port, unsigned traffic_class, Bytes change, Time now);

  std::int64_t packets_taken_ = 0;
  std::int64_t packets_made_ = 0;

 private:
  friend class SwitchContext;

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

  [[gnu::always_inline]] void note_peak(PortId port, Bytes queue_bytes) {
    if (queue_bytes <= ports_[port].known_peak) return;
    Bytes& peak = details_[port].peak_queue_bytes;
    peak = std::max(peak, queue_bytes);
    ports_[port].known_peak = static_cast<std::uint32_t>(peak);  // truncation only lowers it
  }
  void on_port_free(PortId port, Time now);

  // These two are in switch_batch.cpp.
  void prefetch_queues(std::size_t arrivals);
  std::span<const PortId> route_ahead(const Batch& batch, const FlowHash& hash);
  // See by_port.hpp.
  class ByPort;
  bool run_by_port(Batch& batch);

  // Out of line, to keep them off the path of a Clos.
  [[gnu::noinline]] std::optional<PortId> steer(Packet& packet, Source from,
                                                std::span<const PortId> candidates, Time now);
  [[gnu::noinline]] std::uint8_t pick_lane(PortId port, Time now);
  [[gnu::noinline]] void on_rare_timer(Time now, std::uint8_t kind, std::uint32_t index);
  [[gnu::noinline]] void give_credit(Source from, const Packet& packet, Time now);

  // These are in switch_programs.cpp.
  void make_models(const SwitchModel& model, const SwitchPlan& plan,
                   const std::array<bool, RunningPrograms::kFirstProgram>& is_new);
  // Sets the flags that keep packets away from what this switch does not use.
  void choose_paths();
  void add_programs(const TrafficFacts& traffic);
  Verdict show_arrival(Visit& visit, Source from, std::span<const PortId> candidates);
  [[gnu::noinline]] void show(void (SwitchProgram::*hook)(const Visit&), const Visit& visit);
  [[gnu::noinline]] void show_enqueue(const Visit& visit);
  [[gnu::noinline]] void show_drop(const Visit& visit, DropCause cause);
  void on_program_timer(Time now, std::uint32_t index);
  void expect_program_output();
  void send_program_output(Time now);
  [[noreturn]] void fail_program(std::string_view key, std::string_view fault) const;

  // The path through the queues is compiled twice, so that the usual switch pays for no seam.
  template <Models kModels>
  [[gnu::always_inline]] inline std::uint8_t pick_among(PortId port, ClassMask eligible, Time now);
  template <Models kModels>
  [[gnu::always_inline]] inline void charge(PortId port, std::uint8_t traffic_class,
                                            std::uint8_t lane);
  template <Models kModels>
  [[gnu::always_inline]] inline void enqueue(Packet& packet, Source from, PortId to, Time now);
  [[gnu::noinline]] void enqueue_with_any_models(Packet& packet, Source from, PortId to, Time now);
  template <Models kModels>
  [[gnu::always_inline]] inline bool admit(const Packet& packet, Source from, PortId to, Time now);
  template <Models kModels>
  [[gnu::always_inline]] inline void push(Packet& packet, Source from, PortId to, Time now);
  template <Models kModels>
  [[gnu::always_inline]] inline void mark(const Visit& visit, Bytes queued);
  template <Models kModels>
  [[gnu::always_inline]] inline void dequeued(const PacketStore::Slot& slot, PortId to, Time now);
  template <Models kModels>
  [[gnu::always_inline]] inline void serve_with(PortId port, FineInstant start);
  [[gnu::noinline]] void serve_with_any_models(PortId port, FineInstant start);

  [[gnu::noinline]] void discard(Packet& packet, Source from, PortId to, Time now, DropCause cause);
  void change_lane(Packet& packet, PortId from, PortId to) const;
  void forward(Packet& packet, Source from, PortId to, FineInstant now);
  // It takes a copy, as a hook that sends may move the slot that the packet was in.
  [[gnu::noinline]] void send_with_hooks(Packet packet, PortId from, PortId to, FineInstant start,
                                         Time waited);
  void leave(Packet& packet, PortId from, PortId to, FineInstant start, Time waited);
  [[gnu::noinline]] void leave_slow_path(Packet& packet, PortId from, PortId to, FineInstant start,
                                         Time waited);
  // Writes into `sent` that `packet` has passed. Data and replies come in no order that a processor
  // could predict, so this has no branch.
  [[gnu::always_inline]] void note_passage(const Packet& packet, PortId from, Packet& sent) const {
    const bool is_data = packet.kind == PacketKind::data;
    sent.sack = either(is_data, extended(packet.sack, trail_bits_, from), packet.sack);
    const unsigned counted = packet.switches + static_cast<unsigned>(is_data);
    sent.switches = static_cast<std::uint8_t>(counted - (counted >> 8U));  // it stops at 255
  }
  // For the packets that a program holds.
  void queue_admitted(Packet& packet, Source from, PortId to, Time now);
  bool admit_released(Packet& packet, Source from, PortId to, Time now);
  bool admit_to_hold(Packet& packet, Source from, PortId to, Time now);
  [[gnu::noinline]] void overflow(Packet& packet, Source from, PortId to, Time now);
  void shed(Packet& packet, Source from, PortId to, Time now);
  void serve(PortId port, FineInstant start) final;
  [[gnu::noinline]] void await_tail(const Arrival& arrival, Source from, PortId to);

  void on_paused(PortId port, unsigned traffic_class, Time now) final;
  void check_watchdog(PortId port, unsigned traffic_class, Time now);

  // What made each of the three models, if not `model_`. It must outlive them.
  std::array<std::shared_ptr<const Change>, RunningPrograms::kFirstProgram> makers_;
  const Routes& routes_;
  std::unique_ptr<RoutingPolicy> policy_;
  PacketStore store_;
  std::vector<Queue> queues_;
  std::size_t port_count_;
  Bytes cell_;
  ClassMask paused_classes_;  // those that PFC protects
  bool gives_credit_;
  bool marks_at_enqueue_ = false;
  bool changes_lanes_;
  std::uint8_t trail_bits_;
  bool has_hooks_ = false;  // or a tap
  bool is_usual_ = false;   // has no hooks, and the default models
  bool steers_ = false;     // or changes lanes, or has programs
  bool is_derived_ = true;  // so that it may have handlers of its own
  SharedBuffer buffer_;
  Random random_;
  ModelSlot<Marking, RedMarking> marking_;
  ModelSlot<Scheduling, WeightedScheduling> scheduling_;
  const SwitchModel& model_;
  const VirtualLanes& lanes_;
  std::vector<std::uint8_t> last_lane_;  // served, by port and class
  std::uint64_t seed_;
  Bytes largest_packet_;
  ClassMask used_classes_;
  RunningPrograms programs_;
  std::shared_ptr<const Change> change_;
};

}  // namespace netweave
