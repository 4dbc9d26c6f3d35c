#pragma once

#include <functional>
#include <list>
#include <optional>
#include <unordered_map>
#include <vector>

#include "engines/flow/fluid_network.hpp"
#include "engines/flow/injections.hpp"

namespace netweave {

// Runs some connections' messages in place of the fluid, as a zoom does.
class MessageRunner {
 public:
  virtual ~MessageRunner() = default;
  [[nodiscard]] virtual bool takes(ConnectionId connection) const = 0;
  // It must answer with FlowMessages::deliver() and acknowledge().
  virtual void send(ConnectionId connection, Bytes bytes) = 0;
};

// Plain messages under the flow engine. Those of one connection become strands one after another.
// Their counts and times go into the connection's own row, as those of packets do.
class FlowMessages final : private StrandOwner, private EventHandler {
 public:
  // They tell the agent at the connection's far end, and the one at its near end.
  struct Agents {
    std::function<void(const Connection&)> deliver;
    std::function<void(const Connection&)> acknowledge;
  };

  FlowMessages(ConnectionTable& table, FluidNetwork& network, Scheduler& scheduler, Agents agents)
      : table_(table),
        network_(network),
        scheduler_(scheduler),
        agents_(std::move(agents)),
        injections_(network.fabric()) {}

  void send(ConnectionId connection, Bytes bytes, Bytes framing);

  [[nodiscard]] std::int64_t pending_events() const { return pending_events_; }
  [[nodiscard]] bool has_work_left() const { return pending_events_ > 0 || !lines_.empty(); }
  // Counts what has arrived of the messages that the run's end cuts short.
  void finish();

  // From now on `listener` hears of the bytes that a connection has moved: when a message ends, and
  // at each call of report_progress().
  using ProgressListener = std::function<void(ConnectionId, Time, Bytes)>;
  void report_progress_to(ProgressListener listener) { listener_ = std::move(listener); }
  void report_progress(Time now);

  // Leaves the connections that `runner` takes to it, with what is left of their messages.
  void hand_over(MessageRunner& runner);
  // `arrived` gives the bytes of a connection's first message that the runner has delivered.
  void take_back(const std::function<Bytes(ConnectionId)>& arrived);
  void deliver(ConnectionId connection);
  void acknowledge(ConnectionId connection);
  // For a delivered message whose acknowledgement the runner leaves on its way.
  void acknowledge_in_time(ConnectionId connection);

 private:
  enum Event : std::uint8_t { kDelivery, kAcknowledgement, kInjected };

  // A connection that has messages to send.
  struct Line {
    Transfer transfer;  // the first of them
    StrandId strand = kNoId;
    std::list<Payload> waiting = {};
    double progress_at_hand_over = 0;
    Bytes reported = 0;  // of the first
    std::optional<Injections::Ticket> injection = {};
    Time injected_at = kNever;  // if the first waits only for that
  };

  // For the acknowledgements of a connection that the runner has taken.
  struct Replies {
    double earliest = 0;  // the rest of a message is quicker than it would be as part of the whole
    double last_due = 0;
  };

  [[nodiscard]] bool is_run_outside(ConnectionId connection) const;
  [[nodiscard]] std::vector<ConnectionId> busy_connections() const;
  void start_next(ConnectionId connection, Time rest);
  void end_first(ConnectionId connection);
  void schedule(ConnectionId connection, Event event, double delay);
  void acknowledge_at(ConnectionId connection, double time);
  void on_goal(StrandId id) override;
  void on_event(std::uint32_t connection, std::uint32_t event) override;

  ConnectionTable& table_;
  FluidNetwork& network_;
  Scheduler& scheduler_;
  Agents agents_;
  Injections injections_;
  std::unordered_map<ConnectionId, Line> lines_;
  std::unordered_map<ConnectionId, Replies> replies_;
  std::int64_t pending_events_ = 0;
  MessageRunner* runner_ = nullptr;
  ProgressListener listener_;
};

}  // namespace netweave
