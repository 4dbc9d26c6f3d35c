#pragma once

#include "core/kernel/batch.hpp"

namespace netweave {

// Something that events happen to. At one instant its timers run first, in order of (kind,
// index), then its arrivals in order of tie rank.
class Node {
 public:
  explicit Node(NodeId id) : id_(id) {}
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  virtual ~Node() = default;

  [[nodiscard]] NodeId id() const { return id_; }
  void join(Process& process) {
    process_ = &process;
    process.only_node = std::exchange(process.is_outlet, false) ? this : nullptr;
    first_port_slot_ = process.port_timers.add_ports(id_, port_count());
  }
  // The ports that may use set_port_timer().
  [[nodiscard]] virtual std::size_t port_count() const { return 0; }

  // Called once, before the first window. It may set timers and do nothing else.
  virtual void on_start() {}
  // The arrival may be changed in place.
  virtual void on_arrival(Arrival& arrival) = 0;
  virtual void on_timer(Time now, std::uint8_t kind, std::uint32_t index) = 0;
  // Before a window of a process with several nodes, this is called for each arrival and depth, to
  // prefetch what the arrival will touch. The depth says how many pointers can be followed without
  // a miss.
  static constexpr int kPrefetchDepths = 3;
  virtual void prefetch_for(const Arrival& /*arrival*/, int /*depth*/) const {}
  // The same for the node's own state, whose first kPrefetchedBytes are on their way.
  static constexpr std::size_t kPrefetchedBytes = 640;
  virtual void prefetch_state(int /*depth*/) const {}
  // An override is only for speed, and must have the same effect as this.
  virtual void run(Batch& batch) {
    batch.run(
        *this, [this](Arrival& arrival, std::size_t /*index*/) { on_arrival(arrival); },
        [this](Time now, std::uint32_t port) { on_timer(now, kPortTimer, port); });
  }

  // Timers are not cancelled one by one: the owner checks whether one still means anything.
  [[gnu::noinline]] void set_timer(Time time, std::uint8_t kind, std::uint32_t index) {
    process_->timers.push({time, id_, kind, index});
  }

 protected:
  static constexpr std::uint8_t kPortTimer = 0;

  // A quicker set_timer() of kind kPortTimer, for a port that has none pending. It is never
  // cancelled.
  [[gnu::always_inline]] void set_port_timer(Time time, PortId port) {
    if (!process_->port_timers.set(first_port_slot_ + port, time)) [[unlikely]] {
      set_timer(time, kPortTimer, port);
    }
  }
  // Of the timers of one kind, those whose index matches. It looks at all, and so is for rare use.
  template <class Matches>
  void cancel_timers(std::uint8_t kind, const Matches& matches) {
    process_->timers.erase_if([&](const Timer& timer) {
      return timer.node == id_ && timer.kind == kind && matches(timer.index);
    });
  }
  // The caller stores the payload. The time must be later than now, and `node` must be another.
  // Another process must be at least the lookahead away.
  [[gnu::always_inline]] Arrival& post(ProcessId process, NodeId node, PortId port,
                                       FineInstant at) {
    Outboxes& outboxes = *process_->outboxes;
    Arrival& arrival =
        process == process_->id ? outboxes.post_within_process() : outboxes.post(process, at.time);
    arrival.time = at.time;
    arrival.node = node;
    arrival.port = port;
    arrival.lead = at.lead;
    return arrival;
  }
  // Another process must be at least the lookahead away.
  [[gnu::always_inline]] Outboxes::Train train_to(ProcessId other, Time earliest) {
    return {*process_->outboxes, other, earliest};
  }
  [[nodiscard]] int worker_index() const { return process_->outboxes->worker(); }

 private:
  Process* process_ = nullptr;
  NodeId id_;
  std::uint32_t first_port_slot_ = 0;
};

}  // namespace netweave
