#pragma once

#include <vector>

#include "engines/packet/reuse/footprint.hpp"
#include "engines/packet/world.hpp"

namespace netweave {

// When faults change the fabric, so that what was measured before no longer holds.
class FaultCalendar {
 public:
  explicit FaultCalendar(const World& world);

  // A change in the network leaves calls inside a server as they were.
  [[nodiscard]] Time next_change(bool in_server = false) const;
  // Moves on past `now`, at which the routes must have been changed already.
  void advance(Time now);
  // Whether any of the links now loses packets at random. Such losses are too rare to sample.
  [[nodiscard]] bool is_lossy(const Footprint& footprint) const;

 private:
  void find_lossy_links(Time now);

  const World& world_;
  // The latest first.
  std::vector<Time> changes_;
  std::vector<Time> changes_in_servers_;
  Time route_change_;
  std::vector<bool> is_lossy_;  // by link
};

}  // namespace netweave
