#pragma once

#include <set>
#include <string>
#include <vector>

#include "engines/packet/reuse/fault_calendar.hpp"
#include "engines/packet/reuse/report_queue.hpp"
#include "engines/packet/reuse/skipped_traffic.hpp"
#include "engines/packet/reuse/traffic_meter.hpp"

namespace netweave {

// The reuse mode; see docs/performance.md. It measures collectives as packets, and replays them
// once their times are known. It acts only in reviews, for which the kernel stops at times that
// follow from the traffic alone.
class Reuse final : public Coordinator {
 public:
  // From a rank's report until the review that hears it. No window may be longer.
  static constexpr Time kReviewDelay = kMicrosecond;

  // The scenario has the section `reuse`.
  explicit Reuse(World& world);

  [[nodiscard]] const StopRequest& stop_request() const { return stop_request_; }
  // Of the calls; kForever while they all wait for packets or ranks.
  [[nodiscard]] Time next_due() const;
  [[nodiscard]] Time next_time() const override {
    return std::min(next_due(), calendar_.next_change());
  }
  [[nodiscard]] bool is_replaying() const { return replays_ > 0; }

  // Before the first window.
  void connect(Kernel& kernel, int threads) {
    kernel_ = &kernel;
    meter_.connect_threads(threads);
  }
  // Holds a review.
  std::optional<StopCause> act(Time now) override;
  // Adds the skipped bytes since the last call to the links' samples.
  void show(Time now, std::span<LinkSample> samples);
  // Counts the replays that the end of the run cuts short.
  void finish(Time now);

  [[nodiscard]] const SkippedTraffic& skipped() const { return skipped_; }
  [[nodiscard]] std::vector<std::string> warnings(const RunRecords& results) const;

 private:
  using GroupId = std::uint32_t;

  // reuse.cpp: what reviews hear
  void add_group(Communicator& communicator, std::uint32_t job);
  void hear(const RankReport& report);
  void hear_alarms();
  void meet_fault();
  void meet_deadline(GroupId group);
  void plan_next(GroupId group);

  // reuse_calls.cpp: one call's life
  OpenCall& active(GroupId group) { return groups_[group].open.front(); }
  void activate(GroupId group);
  void advance(GroupId group, Time time);
  void set_mode(OpenCall& call, OpenCall::Mode mode);
  void start_held_ranks(GroupId group, OpenCall& call);
  void disturb(GroupId group, bool is_foreign);
  void drop_back(GroupId group);
  bool ride_out(GroupId group);
  void coast(GroupId group);
  void release_ranks(GroupId group);
  void count_skipped(GroupId group, std::span<const Payload> payloads, double share = 1);
  void learn(GroupId group);
  void close(GroupId group);

  // reuse_modes.cpp: which calls run as packets
  void update_conditions();
  bool meets_other_bursts(GroupId group);
  void choose_modes();
  std::vector<GroupId> linked_to(GroupId first);
  void choose_modes(std::span<const GroupId> linked);

  const World& world_;
  Confidence confidence_;
  StopRequest stop_request_;
  ReportQueue reports_{stop_request_, kReviewDelay};
  TrafficMeter meter_;
  LinkLoad load_;
  FaultCalendar calendar_;
  SkippedTraffic skipped_;
  std::deque<GroupCalls> groups_;

  Time now_ = 0;  // of the review
  Kernel* kernel_ = nullptr;
  std::set<std::pair<Time, GroupId>> deadlines_;
  std::set<GroupId>
      in_packets_;  // of the active calls that have a footprint, those that do or should
  std::vector<GroupId> changed_;  // in this review
  std::int64_t replays_ = 0;      // and coasting calls
  std::int64_t reviews_ = 0;
  std::int64_t intrusions_ = 0;  // of other traffic into a replay
  bool has_replayed_beside_other_job_ = false;
  // The review in which linked_to() last came by.
  std::vector<std::int64_t> group_visits_;
  std::vector<std::int64_t> link_visits_;
};

}  // namespace netweave
