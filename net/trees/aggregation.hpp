#pragma once

#include <optional>

#include "core/settings.hpp"
#include "net/trees/atp.hpp"

namespace netweave {

// A switch's means of adding packets up: the section `switch.aggregation`.
struct Aggregation {
  Time latency = 0;
  std::optional<std::int64_t> slots = {};  // of one reservation
  std::optional<Bytes> payload = {};
  std::int64_t trees = 0;
  std::int64_t trees_per_port = 0;
  bool recovers = false;  // from loss, because hosts resend and it remembers what it has added
  // Under ATP, the slots that all jobs share; otherwise 0.
  std::int64_t pool = 0;
  std::optional<std::int64_t> window = {};
  Bytes mark_above = kForever;
  AtpCounters counters = {};
};

using AggregationMaker = Aggregation (*)(const Settings&);

// From a section `switch`; nothing where it is off.
std::optional<Aggregation> read_aggregation(const Settings& switches);

}  // namespace netweave
