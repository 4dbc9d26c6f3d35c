#pragma once

#include <set>
#include <string>
#include <vector>

#include "engines/packet/reuse/fabric_changes.hpp"
#include "engines/packet/reuse/report_queue.hpp"
#include "engines/packet/reuse/skipped_traffic.hpp"
#include "engines/packet/reuse/traffic_meter.hpp"

namespace netweave {

// The reuse mode; see docs/performance.md. It measures collectives as packets, and replays them
// once their times are known. It acts only in reviews, for which the kernel stops at times that
// follow from the traffic alone.
class Reuse final : public Coordinator {
 public:
  // The delay from a rank's report to the review that handles it. No window may be longer.
  static constexpr Time kReviewDelay = kMicrosecond;

  // The world's scenario must have the section `reuse`.
  explicit Reuse(World& world);

  [[nodiscard]] const StopRequest& stop_request() const { return stop_request_; }
  // When a call next needs a review, or kForever while all calls wait for packets or ranks.
  [[nodiscard]] Time next_due() const;
  [[nodiscard]] Time next_time() const override {
    return std::min(next_due(), fabric_changes_.next_change());
  }
  [[nodiscard]] bool is_replaying() const { return replays_ > 0; }

  // Must be called before the first window.
  void connect(Kernel& kernel, int threads) {
    kernel_ = &kernel;
    meter_.connect_threads(threads);
  }
  // Runs a review: handles the reports, faults and deadlines, then chooses each call's mode.
  std::optional<StopCause> act(Time now) override;
  // Adds the bytes that were replayed since the previous sample to the links' samples.
  void add_to_samples(Time now, std::span<LinkSample> samples);
  // Counts the replays that the end of the run cuts short.
  void finish(Time now);

  [[nodiscard]] const SkippedTraffic& skipped() const { return skipped_; }
  [[nodiscard]] std::vector<std::string> warnings(const RunRecords& results) const;

 private:
  using GroupId = std::uint32_t;

  // reuse.cpp: the events that a review handles
  void add_group(Communicator& communicator, std::uint32_t job);
  void handle_report(const RankReport& report);
  void handle_alarms();
  void handle_fault();
  void handle_deadline(GroupId group);
  void schedule_review(GroupId group);

  // reuse_calls.cpp: one call's life
  OpenCall& active(GroupId group) { return groups_[group].open.front(); }
  void activate(GroupId group);
  void advance(GroupId group, Time time);
  void set_mode(OpenCall& call, OpenCall::Mode mode);
  void start_held_ranks(GroupId group, OpenCall& call);
  void disturb(GroupId group, bool is_foreign);
  void resume_packets(GroupId group);
  bool ignore_brief_overlap(GroupId group);
  void time_packets_by_model(GroupId group);
  void release_ranks(GroupId group);
  void count_skipped(GroupId group, std::span<const Payload> payloads, double share = 1);
  void learn(GroupId group);
  void close(GroupId group);

  // reuse_modes.cpp: which calls run as packets
  void update_conditions();
  bool overlaps_other_bursts(GroupId group);
  void choose_modes();
  std::vector<GroupId> linked_to(GroupId first);
  void choose_modes(std::span<const GroupId> linked);

  const World& world_;
  Confidence confidence_;
  StopRequest stop_request_;
  ReportQueue reports_{stop_request_, kReviewDelay};
  TrafficMeter meter_;
  LinkLoad load_;
  FabricChanges fabric_changes_;
  SkippedTraffic skipped_;
  std::deque<GroupCalls> groups_;

  Time now_ = 0;  // of the review
  Kernel* kernel_ = nullptr;
  std::set<std::pair<Time, GroupId>> deadlines_;
  std::set<GroupId>
      // The groups whose active call has a footprint, and runs as packets or needs to.
      in_packets_;
  std::vector<GroupId> changed_;  // groups that this review has touched
  std::int64_t replays_ = 0;      // calls that now follow their timing model
  std::int64_t reviews_ = 0;
  std::int64_t interrupted_replays_ = 0;  // replays that other traffic ran into
  bool has_replayed_beside_other_job_ = false;
  // For each group and link, the number of the last review in which linked_to() visited it.
  std::vector<std::int64_t> group_visits_;
  std::vector<std::int64_t> link_visits_;
};

}  // namespace netweave
