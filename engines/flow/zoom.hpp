#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "engines/flow/call_group.hpp"
#include "engines/flow/flow_messages.hpp"
#include "engines/flow/link_report.hpp"
#include "engines/flow/lockstep.hpp"
#include "engines/flow/zoom_background.hpp"
#include "engines/flow/zoom_scope.hpp"

namespace netweave {

// Runs part of a flow run as packets, on a testbed that advances together with the fluid. The calls
// and messages in it end when their packets do. They stay on the fluid's links too, so that the
// rest of the traffic still meets them.
// NOLINTNEXTLINE(misc-multiple-inheritance): the bases hold no state
class Zoom final : public Coordinator,
                   public StrandWatcher,
                   private CallRunner,
                   private MessageRunner,
                   private EventHandler {
 public:
  struct Parts {
    FluidNetwork& network;
    Scheduler& scheduler;
    FlowMessages& messages;
    std::vector<CallGroup*> groups;
    LinkReport& report;
    Recorder& recorder;
  };

  Zoom(const ZoomScope& scope, Parts parts, int threads)
      : scope_(scope), parts_(std::move(parts)), threads_(threads) {}

  [[nodiscard]] Time next_time() const override;
  std::optional<StopCause> act(Time now) override;

  // Between these two it runs as in a warm-up, so the result shows none of its queues.
  void begin_unseen(Time now);
  void end_unseen(Time now);
  [[nodiscard]] double hops() const { return hops_of(*testbed_); }

  // Returns kForever while no call or message waits for packets.
  [[nodiscard]] Time next_event() const;
  // Runs the packets up to `limit`, or a little way if they may end a call before that.
  void advance(Time limit);
  [[nodiscard]] bool is_behind(Time time) const {
    return is_open() && lockstep_->next_event() < time;
  }
  [[nodiscard]] bool is_awaited() const { return awaited_ > 0; }
  [[nodiscard]] bool is_open() const { return testbed_ != nullptr; }
  // The run's telemetry reaches this far, even if no call or message has ended since.
  [[nodiscard]] Time last_event() const;
  void finish(StopCause cause, Time end);

  [[nodiscard]] bool has_begun() const { return phase_ > Phase::warming_up; }
  [[nodiscard]] Bytes bytes() const { return bytes_; }
  [[nodiscard]] std::int64_t calls_taken_over() const { return calls_taken_over_; }

  void on_new_speed(StrandId id) override;
  void on_end(StrandId id) override;
  void on_epoch_end() override;

 private:
  enum class Phase : std::uint8_t { waiting, warming_up, showing, over };

  struct Group {
    CallGroup* calls;
    std::vector<bool> only_helps = {};  // by rank: it had ended the call that it is running
    bool has_taken_strand = false;
    double first_progress = 0;  // of the present call, when it was taken over
    double share = 1;           // of it, that runs as packets
    std::unordered_map<ConnectionId, double> bytes_before = {};  // of the calls that have ended
  };
  struct Line {
    ConnectionId connection;
    Ring<Bytes> undelivered = {};
    Bytes delivered = 0;
    std::int64_t unacknowledged = 0;  // of the messages that have been delivered
  };

  void open();
  [[nodiscard]] bool can_catch_up(const Group& group) const;
  void take_strand(std::uint32_t actor, const Recipe& recipe, Time earliest);
  void catch_up(std::uint32_t actor);
  void take_over(std::uint32_t actor);
  [[nodiscard]] double progress_of(Group& group) const;
  void close(Time now);
  void check_progress();

  void begin(CallGroup& group, Rank rank, const Transfer& transfer) override;
  [[nodiscard]] bool takes(ConnectionId connection) const override;
  void send(ConnectionId connection, Bytes bytes) override;
  void on_event(std::uint32_t actor, std::uint32_t detail) override;

  const ZoomScope& scope_;
  Parts parts_;
  int threads_;
  Phase phase_ = Phase::waiting;
  std::vector<bool> links_;
  std::unique_ptr<Testbed> testbed_;
  std::unique_ptr<Lockstep> lockstep_;
  std::optional<ZoomBackground> background_;
  std::vector<Group> groups_;  // by actor
  std::unordered_map<const Communicator*, std::uint32_t> actor_of_group_;
  std::unordered_map<ConnectionId, std::uint32_t> actor_of_line_;
  std::map<std::uint32_t, Line> lines_;  // by actor
  std::int64_t awaited_ = 0;             // outcomes
  Time last_progress_ = 0;
  Time last_event_ = 0;
  Bytes bytes_ = 0;
  Bytes bytes_at_last_check_ = 0;
  std::int64_t calls_taken_over_ = 0;
};

}  // namespace netweave
