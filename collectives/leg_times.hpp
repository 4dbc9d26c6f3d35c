#pragma once

#include "collectives/algorithm.hpp"

namespace netweave {

// What a plan's steps and messages take on an idle fabric, in picoseconds. It follows the rules by
// which a Member runs them.
class LegTimes {
 public:
  LegTimes(const Plan& plan, const NcclOptions& options) : plan_(plan), options_(options) {}

  // These three are for a message of so many bytes.
  [[nodiscard]] double work(const Leg& leg, double bytes) const;
  [[nodiscard]] double step(const Leg& leg, double bytes) const;
  [[nodiscard]] double on_link(const Leg& leg, double bytes) const;
  // From the start of a step until its message has earned the writer a new credit.
  [[nodiscard]] double round_trip(const Leg& leg, double bytes) const;
  // Of all its hops in one lap.
  [[nodiscard]] double lap(const Leg& leg) const;

 private:
  [[nodiscard]] const PathFacts& path(const Leg& leg) const;
  // From the start of a step until its message has arrived.
  [[nodiscard]] double arrival(const Leg& leg, double bytes) const;

  const Plan& plan_;
  const NcclOptions& options_;
};

}  // namespace netweave
