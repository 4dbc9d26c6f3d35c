#pragma once

#include <memory>

#include "core/processor.hpp"
#include "core/results/probe.hpp"
#include "net/packet.hpp"
#include "transport/profile.hpp"
#include "transport/scoreboard.hpp"

namespace netweave {

// The sending half of a connection: packetising, pacing, the window and loss recovery. It knows
// nothing of ports or timers; its host asks what it wants and when.
class Sender {
 public:
  enum class Alarm : std::uint8_t { nothing, probe, give_up };

  // What comes back beside a reply.
  struct Echo {
    Header header = {};
    std::span<const HopRecord> hops = {};
    Time one_way_delay = kNever;
  };

  // `blank` has the fields that all its packets share. `port_rate` is what it would send at without
  // pacing.
  Sender(const TransportProfile& profile, const Packet& blank, Rate port_rate,
         std::unique_ptr<PathSelector> paths, const ConnectionFacts& facts);

  [[nodiscard]] const TransportProfile& profile() const { return profile_; }
  [[nodiscard]] ConnectionId connection() const { return blank_.connection; }
  [[nodiscard]] HostId dst() const { return blank_.dst; }
  [[nodiscard]] std::uint8_t traffic_class() const { return blank_.traffic_class; }

  // What it points to.
  void prefetch_parts(int lines_of_records = 1) const {
    prefetch(*control_);
    prefetch(*paths_);
    if (!messages_.empty()) prefetch_line(&messages_.front());
    scoreboard_.prefetch_ends(lines_of_records);
  }

  // Paces at no more than this, whatever its control allows. 0 lifts the limit. A higher one also
  // shortens the gap that is under way.
  void limit_rate(Rate most);

  void add_message(Bytes bytes);
  // Limits the wire bytes sent since the first packet to `total`, in place of a congestion window.
  // It must be called again after every acknowledgement.
  void allow(Bytes total) {
    control_->window = static_cast<double>(total - scoreboard_.received());
  }
  [[nodiscard]] bool is_idle() const { return messages_.empty() && scoreboard_.empty(); }
  [[nodiscard]] bool has_data() const { return !messages_.empty() || scoreboard_.has_lost(); }

  // Whether the window and credit allow a packet to be sent. Pacing is separate; see ready_at().
  bool wants_to_send() {
    if (control_->is_held) return false;
    Bytes next = 0;
    if (scoreboard_.has_lost()) {
      next = scoreboard_[scoreboard_.next_lost()].wire_bytes;
    } else if (messages_.empty() || unacknowledged() >= profile_.recovery.window) {
      return false;
    } else {
      next = std::min(messages_.front(), mtu_) + header_;
    }
    return in_flight() == 0 || static_cast<double>(in_flight() + next) <= control_->window;
  }
  [[nodiscard]] Time ready_at() const { return ready_at_; }
  // When the host should call check_pacing(), if the sender is not ready by then.
  [[nodiscard]] Time next_pacing_check(Time now) const {
    return std::min(ready_at_, now + profile_.cc.rate_timer);
  }
  // Lets a packet that has waited for long go sooner, where the rate has risen meanwhile.
  void check_pacing(Time now);
  // That of the packet which next_packet() would make.
  std::int64_t next_sequence() {
    return scoreboard_.has_lost() ? scoreboard_.next_lost() : scoreboard_.next_sequence();
  }
  // `sharing` counts the connections that wait at the NIC, this one included.
  Packet next_packet(Time now, int sharing);
  // Lets the control fill the header of the packet that next_packet() has just made.
  void write_header(const Packet& packet, Header header, Time now);
  [[nodiscard]] std::optional<Packet> path_probe(Time now);

  // Handles a reply, and returns how many messages it acknowledges.
  int on_reply(const Packet& reply, const Echo& echo, Time now);

  // When on_alarm() next has something to do; kForever for never.
  Time alarm_at();
  // `is_paused` says that the sender's own port is blocked, so that silence is no sign of loss.
  Alarm on_alarm(Time now, bool is_paused);
  // Instead of giving up, starts again from the shortest timeout.
  void keep_trying() { timeouts_in_a_row_ = 0; }
  // Restarts the timeout of all packets in flight at `now`.
  void restart_timeout(Time now) { paused_at_ = now; }
  Packet tail_probe(Time now);
  // Whether the sender lacks credit, and no packet under way has asked for any.
  [[nodiscard]] bool needs_to_ask() const {
    return control_->is_held && asked_ <= granted_ && in_flight() == 0 &&
           (unsent_ + scoreboard_.lost()) > 0;
  }

  [[nodiscard]] ProbeSample sample(Time now) const;
  [[nodiscard]] std::int64_t packets_sent() const { return scoreboard_.next_sequence(); }
  [[nodiscard]] std::int64_t retransmitted() const { return retransmitted_; }
  [[nodiscard]] std::int64_t timeouts() const { return timeouts_; }

  // The state that the host keeps for scheduling this sender.
  struct Scheduling {
    Sender* next_ready = nullptr;
    // When the earliest pending pacing timer and alarm timer fire. A timer at any other time is
    // stale.
    Time pacing_timer = kForever;
    Time alarm_timer = kForever;
    Time next_sample = kForever;
    std::uint32_t port_turn = 0;
    PortId port = 0;
    bool can_change_port = false;
    bool is_in_server = false;
    bool uses_all_ports = false;
    bool is_listed = false;
    bool is_closed = false;
  } scheduling;

 private:
  // The receiver's byte total may include packets that no selective ACK has named yet.
  [[nodiscard]] Bytes in_flight() const {
    return std::max<Bytes>(
        0, scoreboard_.in_flight() - std::max<Bytes>(0, reported_ - scoreboard_.received()));
  }
  [[nodiscard]] std::int64_t unacknowledged() const {
    return scoreboard_.next_sequence() - scoreboard_.first();
  }
  [[nodiscard]] RetransmissionTimer timer() const;
  [[nodiscard]] Time rtt_of(const Packet& reply, std::int64_t sequence, Time now) const;
  Packet probe(Entropy entropy, std::uint32_t number);
  void ask_for_credit(Packet& packet, int sharing);
  [[nodiscard]] Time timeout_at();
  [[nodiscard]] Time probe_at() const;
  [[nodiscard]] Time paced_until() const;
  void check_control(Time now) const;
  [[noreturn, gnu::cold]] void fail_control(Time now) const;
  int take_acknowledgement(const Packet& reply, Time now);
  int on_ack(const Packet& ack, const Echo& echo, Time now);
  void on_trim(const Packet& nack, Time now);
  void find_gaps(Time now);
  void on_overtaking(const Packet& ack, bool is_news, Time now);
  void lose(std::int64_t sequence, Loss::Cause cause, Time now);
  void go_back(Loss::Cause cause, Time now);

  std::unique_ptr<CongestionControl> control_;
  std::unique_ptr<PathSelector> paths_;
  const TransportProfile& profile_;
  Bytes mtu_;
  Bytes header_;
  double line_rate_;
  double least_pace_;
  double port_rate_;
  Time ready_at_ = 0;
  Time last_sent_at_ = 0;
  Bytes last_sent_bytes_ = 0;
  Bytes unsent_ = 0;      // wire bytes
  Bytes reported_ = 0;    // wire bytes that the receiver has
  Ring<Bytes> messages_;  // the payload left of each
  Packet blank_;
  Scoreboard scoreboard_;
  Time last_progress_ = 0;  // time of the last progress or timeout
  Time silent_since_ = 0;
  Time latest_arrived_ = kNever;  // the latest send time of a packet known to have arrived
  Time last_rtt_ = kNever;
  Time reorder_window_;
  Time probed_at_ = 0;
  Time paused_at_ = 0;
  Time ack_requested_at_;
  Bytes granted_ = 0;
  Bytes asked_ = 0;
  std::uint32_t probe_number_ = 0;
  int probes_in_a_row_ = 0;
  int timeouts_in_a_row_ = 0;
  std::int64_t recovering_below_ = 0;  // overtaking makes none of these lost again
  std::int64_t retransmitted_ = 0;
  std::int64_t timeouts_ = 0;
  Rate full_rate_;
};

}  // namespace netweave
