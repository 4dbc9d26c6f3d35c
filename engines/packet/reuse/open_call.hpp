#pragma once

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "engines/packet/reuse/call_history.hpp"

namespace netweave {

// A call that some rank has begun and that has not ended.
struct OpenCall {
  enum class Mode : std::uint8_t {
    gathering,  // some ranks have yet to begin
    undecided,  // all ranks are held, and none has sent anything
    packets,
    replay,
    // The call still sends packets, but its neighbours no longer do. Its packets would finish too
    // early, so the timing model decides when it ends.
    timed_packets,
  };

  // A replay with less time left is not resumed as packets, since the few round trips of a restart
  // would take most of that time.
  static constexpr Time kLeastTimeLeft = 20 * kMicrosecond;

  OpenCall(CallHistory& its_history, std::size_t its_index, Rank ranks)
      : history(&its_history), index(its_index), begun(ranks, kNever), ended(ranks, kNever) {}

  [[nodiscard]] bool follows_model() const {
    return mode == Mode::replay || mode == Mode::timed_packets;
  }
  [[nodiscard]] bool is_undisturbed_replay() const { return follows_model() && !needs_packets; }
  [[nodiscard]] bool has_model() const { return model && model->is_settled(); }
  [[nodiscard]] double progress_at(Time now) const {
    return std::min(1.0, progress + (rate * static_cast<double>(now - since)));
  }
  // When the progress will reach `target` at the present rate.
  [[nodiscard]] Time time_of(double target) const {
    return since + static_cast<Time>(std::ceil(std::max(0.0, target - progress) / rate));
  }

  [[nodiscard]] Time time_covered() const { return model->time_covered(exposure, conditions); }
  [[nodiscard]] bool is_too_late_to_resume(Time now) const {
    return mode == Mode::replay && (ranks_ended > 0 || time_of(1) - now < kLeastTimeLeft);
  }

  CallHistory* history;
  std::size_t index;
  Mode mode = Mode::gathering;
  std::vector<Time> begun;  // by rank
  std::vector<Time> ended;
  std::vector<Rank> held;  // ranks that have begun but are kept from sending
  std::size_t ranks_begun = 0;
  std::size_t ranks_ended = 0;
  Bytes sent = 0;  // by the ranks that have ended
  bool has_packets = false;

  // The fields below are valid once the last rank has begun.
  std::shared_ptr<const Footprint> footprint;  // null until the call has been measured
  std::shared_ptr<TimingModel> model;
  Conditions conditions;
  Time since = 0;  // the time up to which the fields below are counted
  double progress = 0;
  double rate = 0;
  Exposure exposure;
  Measurement measurement;
  std::size_t endings_passed = 0;

  bool needs_packets = false;    // then so do all calls that share its links
  bool is_whole = true;          // no part was replayed or hit by a fault
  bool is_typical = true;        // `conditions` describe all that it competed with
  bool lacks_neighbour = false;  // a call on its links follows a timing model
  // The time for which the call's speed was a guess: it sent packets while it lacked a neighbour's,
  // or followed its model under conditions that were not measured.
  Time uncertain_time = 0;
  bool has_ignored_overlap = false;
};

// A communicator's calls. Only the first can have been begun by all ranks.
struct GroupCalls {
  Communicator* communicator = nullptr;
  std::uint32_t job = 0;
  std::map<const Recipe*, CallHistory> histories;
  std::deque<OpenCall> open;
  bool is_needed = false;  // a neighbour of its latest call needs its packets
  Time due = kForever;     // when it next needs a review
  Time uncertain_time = 0;
};

}  // namespace netweave
