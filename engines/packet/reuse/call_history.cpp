#include "engines/packet/reuse/call_history.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engines/packet/reuse/host_bytes.hpp"

namespace netweave {

// A lead is measured as a share of the call's least time. Leads longer than that count as equal.
std::shared_ptr<TimingModel> CallHistory::model_for(std::span<const Time> begun) {
  constexpr double kAlike = 0.25;
  const Time last = std::ranges::max(begun);
  const auto lead = [&](Time time) {
    return std::min(1.0,
                    static_cast<double>(last - time) / static_cast<double>(footprint_->least_time));
  };
  Start start;
  for (const Time time : begun)
    start.mean_lead += lead(time) / static_cast<double>(begun.size() - 1);
  if (const Call& call = recipe_->plan->call; has_root(call.op))
    start.roots_lead = lead(begun[call.root]);
  const auto distance = [&](const Start& other) {
    return std::max(std::abs(other.mean_lead - start.mean_lead),
                    std::abs(other.roots_lead - start.roots_lead));
  };
  const auto nearest = std::ranges::min_element(starts_, {}, distance);
  if (nearest != starts_.end() && distance(*nearest) <= kAlike) return nearest->model;
  return starts_.emplace_back(start).model = std::make_shared<TimingModel>();
}

void CallHistory::learn_links(const GroupTraffic& traffic, Bytes sent, bool overlaps,
                              const Topology& topology) {
  // Ranks that run ahead put one call's traffic into another's count. The error cancels out once
  // their lead stops growing.
  if (2 * traffic.sent <= sent) return;
  constexpr Bytes kPercent = 100;
  const bool is_whole =
      std::abs(traffic.sent - sent) <= sent / kPercent || (!overlaps && traffic.sent > sent);
  if (is_traffic_whole_ && !is_whole) return;
  if (!is_traffic_whole_) traffic_ = {};
  is_traffic_whole_ = is_whole;
  traffic_.add(traffic);
  Footprint footprint(traffic_, sent, communicator_->options().launch, topology);
  is_traffic_even_ = HostBytes(payloads_, *communicator_).raise_to_payloads(footprint, topology);
  footprint_ = std::make_shared<Footprint>(std::move(footprint));
}

bool CallHistory::needs_all_ranks(Rank rank) const {
  using enum Operation;
  const Call& call = recipe_->plan->call;
  const Rank ranks = communicator_->shape().ranks();
  if (call.op == all_reduce) return true;
  if (call.op == all_gather || call.op == reduce_scatter || call.op == all_to_all)
    return call.size >= ranks;
  return ranks == 2 && std::ranges::any_of(payloads_, [&](const Payload& payload) {
           return payload.reader == rank && payload.writer != rank;
         });
}

void CallHistory::learn_waits(std::span<const Time> begun, std::span<const Time> ended) {
  if (hold_limits_.empty()) {
    payloads_ = payloads_of(*communicator_, *recipe_);
    for (Rank rank = 0; rank < begun.size(); ++rank)
      hold_limits_.push_back(needs_all_ranks(rank) ? kForever : 0);
  }
  const Time last = std::ranges::max(begun);
  const Time duration = std::ranges::max(ended) - last;
  const bool has_ended_early = std::ranges::min(ended) < last;
  can_end_early_ |= has_ended_early;
  for (Rank rank = 0; rank < begun.size(); ++rank) {
    const Time lead = last - begun[rank];
    if (ended[rank] < last) {
      hold_limits_[rank] = 0;
    } else if (!has_ended_early) {
      const bool waits_for_ever = begun.size() == 2 && lead > duration;
      hold_limits_[rank] =
          std::max(hold_limits_[rank], waits_for_ever ? kForever : lead + (lead / 4));
    }
  }
}

void CallHistory::learn_timing(TimingModel& model, const Measurement& measurement,
                               bool is_unforeseen, const Confidence& confidence) {
  constexpr std::int64_t kMostOverlaps = 1 << 20;
  if (calls_to_measure_ > 0 && !is_unforeseen && overlaps_allowed_ == 0)
    overlaps_allowed_ =
        std::exchange(next_overlaps_allowed_, std::min(2 * next_overlaps_allowed_, kMostOverlaps));
  model.learn(measurement, confidence);
  is_settled_ = model.is_settled();
  calls_to_measure_ = std::max<std::int64_t>(0, calls_to_measure_ - 1);
}

bool CallHistory::allow_unmeasured_overlap() {
  if (overlaps_allowed_ == 0) return false;
  --overlaps_allowed_;
  return true;
}

void CallHistory::back_off(bool was_replayed) {
  if (was_replayed) backoff_calls_ *= 2;
  calls_to_measure_ = backoff_calls_;
}

void CallHistory::forget() {
  is_traffic_whole_ = false;
  footprint_.reset();
  starts_.clear();
  overlaps_allowed_ = 0;
  next_overlaps_allowed_ = 1;
  is_settled_ = false;
}

}  // namespace netweave
