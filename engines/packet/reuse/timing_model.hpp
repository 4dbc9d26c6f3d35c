#pragma once

#include <deque>
#include <map>
#include <span>
#include <vector>

#include "collectives/call.hpp"
#include "engines/packet/reuse/link_load.hpp"

namespace netweave {

// How long a call has spent under each set of conditions.
using Exposure = std::map<Conditions, Time>;

// One call, simulated packet by packet from its last rank's start.
struct Measurement {
  struct Stretch {
    Conditions conditions;
    Time from;
    Time to;
    Bytes sent;
  };

  std::vector<Stretch> stretches;  // in order, without gaps
  Time first_sent = kForever;
  Time last_sent = kNever;
  std::vector<Time> ends;  // by rank
};

// How much evidence a replay needs.
struct Confidence {
  std::int64_t samples = 2;
  double tolerance = 0;  // of a call's mean time, at 95% confidence
};

// How fast one kind of call progresses under each set of conditions in which it was measured.
// Progress runs from 0 at the last rank's start to 1 at the last rank's end.
class TimingModel {
 public:
  struct Ending {
    double progress;
    Rank rank;

    auto operator<=>(const Ending&) const = default;
  };

  void learn(const Measurement& measurement, const Confidence& confidence);

  // Whether the last measured call could have been replayed.
  [[nodiscard]] bool is_settled() const { return is_settled_; }
  [[nodiscard]] bool has_measured(Conditions conditions) const {
    return evidence_.contains(conditions);
  }
  [[nodiscard]] double mean_time() const { return total_time_ / static_cast<double>(calls_); }
  // Returns the progress per picosecond, or the mean rate if the conditions were never measured.
  [[nodiscard]] double rate(Conditions conditions) const;
  // How much longer the measurements cover a call that stays under `conditions`. The result is
  // negative if its exposure already exceeds them.
  [[nodiscard]] Time time_covered(const Exposure& exposure, Conditions conditions) const;
  // The progress at which each rank ends, in ascending order.
  [[nodiscard]] const std::vector<Ending>& endings() const { return endings_; }

 private:
  struct Part {
    double time = 0;
    double progress = 0;
  };
  using Sample = std::map<Conditions, Part>;
  struct Evidence {
    double rate = 0;
    Time allowance = 0;
    std::vector<const Sample*> samples;
    double drift = 0;  // relative difference of the older samples' rate
  };

  static Sample parts_of(const Measurement& measurement);
  static double rate_in(std::span<const Sample* const> samples, Conditions conditions);
  [[nodiscard]] Time allowance_from(Conditions conditions, const Confidence& confidence) const;
  [[nodiscard]] Time allowance(Conditions conditions) const;

  std::deque<Sample> samples_;  // the latest last
  std::map<Conditions, Evidence> evidence_;
  std::int64_t calls_ = 0;
  double total_time_ = 0;
  std::vector<Ending> endings_;
  bool is_settled_ = false;
};

}  // namespace netweave
