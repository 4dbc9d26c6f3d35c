#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "core/fine_time.hpp"
#include "core/settings.hpp"
#include "net/packet.hpp"
#include "net/switch/ecn_defaults.hpp"
#include "net/switch/program.hpp"

namespace netweave {

class GraphChannels;

// Published constants were chosen for round trips up to about 20 us. Beyond that, this scales a
// default in proportion to the round trip.
inline Time scaled_to_round_trip(Time usual, Time round_trip) {
  return std::max(usual, static_cast<Time>(Wide{usual} * round_trip / (20 * kMicrosecond)));
}

// The facts about a run's traffic from which buffer sizes and thresholds are derived.
struct TrafficFacts {
  Time round_trip = 0;  // the longest, unloaded
  Bytes largest_packet = 0;
  Bytes smallest_packet = 0;
  Rate host_rate = 0;  // of the slowest host link that has traffic
  ClassMask classes = 0;
  bool receivers_grant_credit = false;  // in every transport
  ClassMask data_classes = 0;           // classes with more than replies and trimmed headers
  // By link: the longest round trip of the traffic that can take it, or 0 where there is none.
  std::span<const Time> round_trips = {};
  std::span<const EcnDefaults> ecn_defaults = {};
  // For each link, a bit for each of `ecn_defaults` whose traffic can take it. It is empty if all
  // traffic has the same default.
  std::span<const std::uint32_t> ecn_users = {};
  // What its congestion controls need at each switch.
  std::span<const ProgramScheme> programs = {};
  // Where a graph's routes need them, and for which classes. The fabric fills these in.
  const GraphChannels* channels = nullptr;
  ClassMask classes_with_channels = 0;

  // Returns the facts for one port, given its link's entry in `round_trips`.
  [[nodiscard]] TrafficFacts at_port(Time longest_round_trip) const {
    TrafficFacts seen = *this;
    if (longest_round_trip != 0) seen.round_trip = longest_round_trip;
    return seen;
  }
  [[nodiscard]] Bytes depth(const Depth& depth, Rate rate) const {
    return depth.at(rate, round_trip, largest_packet);
  }
};

// How a node keeps its neighbours from overrunning it.
struct FlowControl {
  enum class Kind : std::uint8_t { none, pfc, credit };
  struct Watchdog {
    Time detect = 0;
    Time restore = 0;
  };

  Kind kind = Kind::none;
  ClassMask lossless = 0;

  std::optional<Depth> headroom = {};
  std::optional<Depth> reserve = {};
  std::optional<Depth> xon_offset = {};
  std::int64_t quanta = 0;
  std::optional<Time> response = {};
  std::optional<Watchdog> watchdog = {};

  std::optional<Depth> credits = {};
  Bytes credit_block = 1;
  std::int64_t least_credit_packets = 0;  // lower bound when `credits` is auto

  // The credit that the largest packet uses, rounded up to whole blocks.
  [[nodiscard]] Bytes costliest_packet(const TrafficFacts& traffic) const;
  // `loop` is the link's round trip, with the latency of the nodes at both ends.
  [[nodiscard]] Bytes headroom_needed(Rate rate, Time loop, const TrafficFacts& traffic) const;
  [[nodiscard]] Bytes credits_for(Rate rate, Time loop, const TrafficFacts& traffic) const;
  // The least credit that keeps the link full.
  [[nodiscard]] Bytes credits_to_fill(Rate rate, Time loop, const TrafficFacts& traffic) const;
  // How much credit is returned at a time. It is at most half of what the link has beyond
  // credits_to_fill().
  [[nodiscard]] Bytes credit_batch(Rate rate, Time loop, const TrafficFacts& traffic) const;
  [[nodiscard]] Time pause_time(Rate rate) const;
  // How long the peer takes to obey a pause or a resume.
  [[nodiscard]] Time response_time(Rate rate) const;
};

using FlowControlMaker = FlowControl (*)(const Settings&);

ClassMask read_classes(const Settings& settings, std::string_view key);

}  // namespace netweave
