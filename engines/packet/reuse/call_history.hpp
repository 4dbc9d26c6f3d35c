#pragma once

#include <memory>
#include <span>
#include <vector>

#include "collectives/catch_up.hpp"
#include "engines/packet/reuse/timing_model.hpp"

namespace netweave {

// What has been measured of one collective call on one group. A job may repeat that call many
// times.
class CallHistory {
 public:
  CallHistory(const Communicator& communicator, const Recipe& recipe)
      : communicator_(&communicator), recipe_(&recipe) {}

  [[nodiscard]] const Recipe& recipe() const { return *recipe_; }
  // Returns null until the call has been measured since the fabric last changed.
  [[nodiscard]] const std::shared_ptr<const Footprint>& footprint() const { return footprint_; }
  [[nodiscard]] const std::vector<Payload>& payloads() const { return payloads_; }
  // Returns the model for calls whose ranks began about as far apart as these, and makes one if
  // there is none. footprint() must not be null.
  std::shared_ptr<TimingModel> model_for(std::span<const Time> begun);

  // Whether the next call may be replayed, so that its ranks should be held until that is decided.
  [[nodiscard]] bool is_replayable() const {
    return is_settled_ && is_traffic_whole_ && is_traffic_even_ && calls_to_measure_ == 0;
  }
  // How long a rank may be held while others have yet to begin. As packets, its part would not have
  // ended sooner.
  [[nodiscard]] Time hold_limit(Rank rank) const { return hold_limits_[rank]; }
  [[nodiscard]] bool can_end_early() const { return can_end_early_; }

  // The learn functions take a call that ran as packets throughout. `overlaps` says that some ranks
  // have already begun its next repetition.
  void learn_links(const GroupTraffic& traffic, Bytes sent, bool overlaps,
                   const Topology& topology);
  void learn_waits(std::span<const Time> begun, std::span<const Time> ended);
  // `is_unforeseen` says that the model could not have replayed this call.
  void learn_timing(TimingModel& model, const Measurement& measurement, bool is_unforeseen,
                    const Confidence& confidence);

  // Makes the next repetition run as packets, to be measured.
  void request_measurement() { calls_to_measure_ = std::max<std::int64_t>(calls_to_measure_, 1); }
  // Returns whether a brief overlap with another call may go unmeasured, and counts it. The
  // allowance doubles whenever a requested measurement finds nothing new, since the overlap is then
  // not in every call.
  bool allow_unmeasured_overlap();
  // Stops replays for some calls, because unpredictable traffic has shared the call's links. The
  // number of calls doubles each time that such traffic interrupts a replay.
  void back_off(bool was_replayed);
  void forget();

 private:
  // A pattern of start times, given as how far ahead of the last rank the others began.
  struct Start {
    double mean_lead = 0;
    double roots_lead = 0;
    std::shared_ptr<TimingModel> model;
  };

  [[nodiscard]] bool needs_all_ranks(Rank rank) const;

  const Communicator* communicator_;
  const Recipe* recipe_;
  std::vector<Payload> payloads_;
  GroupTraffic traffic_;
  std::shared_ptr<const Footprint> footprint_;
  std::vector<Start> starts_;
  std::vector<Time> hold_limits_;
  bool can_end_early_ = false;
  // Whether `traffic_` counts all the bytes of its calls, and none of another call's.
  bool is_traffic_whole_ = false;
  bool is_traffic_even_ = false;  // no host's count is far below its payload
  bool is_settled_ = false;
  std::int64_t calls_to_measure_ = 0;
  std::int64_t backoff_calls_ = 2;
  std::int64_t overlaps_allowed_ = 0;
  std::int64_t next_overlaps_allowed_ = 1;
};

}  // namespace netweave
