#include "engines/packet/reuse/call_memory.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engines/packet/reuse/host_bytes.hpp"

namespace netweave {

// Leads are shares of the call's own time; a longer one changes nothing more.
std::shared_ptr<Pace> CallMemory::pace_for(std::span<const Time> begun) {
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
  if (nearest != starts_.end() && distance(*nearest) <= kAlike) return nearest->pace;
  return starts_.emplace_back(start).pace = std::make_shared<Pace>();
}

void CallMemory::learn_links(const GroupTraffic& traffic, Bytes sent, bool overlaps,
                             const Topology& topology) {
  // Ranks that run ahead put one call's traffic into another's count. That evens out once they are
  // no longer gaining.
  if (2 * traffic.sent <= sent) return;
  constexpr Bytes kPercent = 100;
  const bool is_whole =
      std::abs(traffic.sent - sent) <= sent / kPercent || (!overlaps && traffic.sent > sent);
  if (is_traffic_whole_ && !is_whole) return;
  if (!is_traffic_whole_) traffic_ = {};
  is_traffic_whole_ = is_whole;
  traffic_.add(traffic);
  Footprint footprint(traffic_, sent, communicator_->options().launch, topology);
  is_traffic_even_ = HostBytes(payloads_, *communicator_).top_up(footprint, topology);
  footprint_ = std::make_shared<Footprint>(std::move(footprint));
}

bool CallMemory::needs_all_ranks(Rank rank) const {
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

void CallMemory::learn_waits(std::span<const Time> begun, std::span<const Time> ended) {
  if (patience_.empty()) {
    payloads_ = payloads_of(*communicator_, *recipe_);
    for (Rank rank = 0; rank < begun.size(); ++rank)
      patience_.push_back(needs_all_ranks(rank) ? kForever : 0);
  }
  const Time last = std::ranges::max(begun);
  const Time duration = std::ranges::max(ended) - last;
  const bool has_ended_early = std::ranges::min(ended) < last;
  can_end_early_ |= has_ended_early;
  for (Rank rank = 0; rank < begun.size(); ++rank) {
    const Time lead = last - begun[rank];
    if (ended[rank] < last) {
      patience_[rank] = 0;
    } else if (!has_ended_early) {
      const bool waits_for_ever = begun.size() == 2 && lead > duration;
      patience_[rank] = std::max(patience_[rank], waits_for_ever ? kForever : lead + (lead / 4));
    }
  }
}

void CallMemory::learn_pace(Pace& pace, const Measurement& measurement, bool is_news,
                            const Confidence& confidence) {
  constexpr std::int64_t kMostExcuses = 1 << 20;
  if (calls_owed_ > 0 && !is_news && excuses_ == 0)
    excuses_ = std::exchange(next_excuses_, std::min(2 * next_excuses_, kMostExcuses));
  pace.learn(measurement, confidence);
  is_settled_ = pace.is_settled();
  calls_owed_ = std::max<std::int64_t>(0, calls_owed_ - 1);
}

bool CallMemory::excuse() {
  if (excuses_ == 0) return false;
  --excuses_;
  return true;
}

void CallMemory::shun(bool was_replayed) {
  if (was_replayed) wariness_ *= 2;
  calls_owed_ = wariness_;
}

void CallMemory::forget() {
  is_traffic_whole_ = false;
  footprint_.reset();
  starts_.clear();
  excuses_ = 0;
  next_excuses_ = 1;
  is_settled_ = false;
}

}  // namespace netweave
