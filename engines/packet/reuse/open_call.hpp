#pragma once

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "engines/packet/reuse/call_memory.hpp"

namespace netweave {

// A call that some rank has begun and that has not ended.
struct OpenCall {
  enum class Mode : std::uint8_t {
    gathering,  // some ranks have yet to begin
    undecided,  // all are held, and nothing has been done
    packets,
    replay,
    // Its packets go on, but its neighbours' have stopped, so it ends when its pace says.
    coasting,
  };

  // To start again takes a few round trips, which would be most of what is left of a shorter one.
  static constexpr Time kLeastTimeLeft = 20 * kMicrosecond;

  OpenCall(CallMemory& its_memory, std::size_t its_index, Rank ranks)
      : memory(&its_memory), index(its_index), begun(ranks, kNever), ended(ranks, kNever) {}

  [[nodiscard]] bool follows_pace() const { return mode == Mode::replay || mode == Mode::coasting; }
  [[nodiscard]] bool is_undisturbed_replay() const { return follows_pace() && !needs_packets; }
  [[nodiscard]] bool has_pace() const { return pace && pace->is_settled(); }
  [[nodiscard]] double progress_at(Time now) const {
    return std::min(1.0, progress + (rate * static_cast<double>(now - since)));
  }
  // At its present rate.
  [[nodiscard]] Time time_of(double target) const {
    return since + static_cast<Time>(std::ceil(std::max(0.0, target - progress) / rate));
  }

  [[nodiscard]] Time time_covered() const { return pace->time_covered(exposure, conditions); }
  [[nodiscard]] bool is_past_going_back(Time now) const {
    return mode == Mode::replay && (ranks_ended > 0 || time_of(1) - now < kLeastTimeLeft);
  }

  CallMemory* memory;
  std::size_t index;
  Mode mode = Mode::gathering;
  std::vector<Time> begun;  // by rank
  std::vector<Time> ended;
  std::vector<Rank> held;  // the ranks that have done nothing yet
  std::size_t ranks_begun = 0;
  std::size_t ranks_ended = 0;
  Bytes sent = 0;  // by the ranks that have ended
  bool has_packets = false;

  // From the last rank's start.
  std::shared_ptr<const Footprint> footprint;  // null on its first run
  std::shared_ptr<Pace> pace;
  Conditions conditions;
  Time since = 0;  // until when the following are counted
  double progress = 0;
  double rate = 0;
  Exposure exposure;
  Measurement measurement;
  std::size_t endings_passed = 0;

  bool needs_packets = false;    // and so do all that share links with it
  bool is_whole = true;          // none of it has been replayed
  bool is_typical = true;        // nothing has happened that its conditions do not show
  bool lacks_neighbour = false;  // which sends no packets, though this call does
  Time in_doubt = 0;             // so long, or beyond its evidence
  bool has_ridden_out = false;
};

// A communicator's calls. Only the first can have been begun by all ranks.
struct GroupCalls {
  Communicator* communicator = nullptr;
  std::uint32_t job = 0;
  std::map<const Recipe*, CallMemory> memories;
  std::deque<OpenCall> open;
  bool is_needed = false;  // as packets, by a neighbour of its latest call
  Time due = kForever;     // of its next review
  Time in_doubt = 0;
};

}  // namespace netweave
