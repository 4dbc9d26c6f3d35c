#pragma once

#include <memory>
#include <span>
#include <vector>

#include "collectives/catch_up.hpp"
#include "engines/packet/reuse/pace.hpp"

namespace netweave {

// All that is known of one call on one group, which the job may make many times.
class CallMemory {
 public:
  CallMemory(const Communicator& communicator, const Recipe& recipe)
      : communicator_(&communicator), recipe_(&recipe) {}

  [[nodiscard]] const Recipe& recipe() const { return *recipe_; }
  // Null until it has run since the fabric last changed.
  [[nodiscard]] const std::shared_ptr<const Footprint>& footprint() const { return footprint_; }
  [[nodiscard]] const std::vector<Payload>& payloads() const { return payloads_; }
  // For calls whose ranks began about as far apart as these. It needs a footprint.
  std::shared_ptr<Pace> pace_for(std::span<const Time> begun);

  // Whether its ranks should wait to hear if it is replayed.
  [[nodiscard]] bool is_trusted() const {
    return is_settled_ && is_traffic_whole_ && is_traffic_even_ && calls_owed_ == 0;
  }
  // How long a rank may wait for the others, because it could not have ended sooner.
  [[nodiscard]] Time patience(Rank rank) const { return patience_[rank]; }
  [[nodiscard]] bool can_end_early() const { return can_end_early_; }

  // Each is given a call that ran as packets throughout.
  // `overlaps` says that some ranks have begun its next call.
  void learn_links(const GroupTraffic& traffic, Bytes sent, bool overlaps,
                   const Topology& topology);
  void learn_waits(std::span<const Time> begun, std::span<const Time> ended);
  // `is_news` says that the pace could not have replayed it.
  void learn_pace(Pace& pace, const Measurement& measurement, bool is_news,
                  const Confidence& confidence);

  // Its next call is to be measured.
  void doubt() { calls_owed_ = std::max<std::int64_t>(calls_owed_, 1); }
  // Whether a brief overlap may go unmeasured. Each time that a doubt finds nothing new, because
  // the overlap is not in every call, twice as many may.
  bool excuse();
  // Traffic that is no collective has met it. Each time that this ends a replay, it takes twice as
  // many undisturbed calls to trust it again.
  void shun(bool was_replayed);
  void forget();

 private:
  // How far ahead of the last rank the others began.
  struct Start {
    double mean_lead = 0;
    double roots_lead = 0;
    std::shared_ptr<Pace> pace;
  };

  [[nodiscard]] bool needs_all_ranks(Rank rank) const;

  const Communicator* communicator_;
  const Recipe* recipe_;
  std::vector<Payload> payloads_;
  GroupTraffic traffic_;
  std::shared_ptr<const Footprint> footprint_;
  std::vector<Start> starts_;
  std::vector<Time> patience_;
  bool can_end_early_ = false;
  bool is_traffic_whole_ = false;
  bool is_traffic_even_ = false;  // no host has far less than its part of it
  bool is_settled_ = false;
  std::int64_t calls_owed_ = 0;
  std::int64_t wariness_ = 2;
  std::int64_t excuses_ = 0;
  std::int64_t next_excuses_ = 1;
};

}  // namespace netweave
