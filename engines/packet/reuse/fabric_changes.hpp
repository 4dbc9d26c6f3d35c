#pragma once

#include <vector>

#include "engines/packet/reuse/footprint.hpp"
#include "engines/packet/world.hpp"

namespace netweave {

// The times at which faults or new routes change the fabric, and so invalidate measurements.
class FabricChanges {
 public:
  explicit FabricChanges(const World& world);

  // With `in_server`, only changes within servers count, since no others affect a call that stays
  // in one.
  [[nodiscard]] Time next_change(bool in_server = false) const;
  // Drops the changes up to `now`. The routes must already have been advanced to that time.
  void advance(Time now);
  // Whether any of the links now loses packets at random. Such losses are too rare to sample.
  [[nodiscard]] bool is_lossy(const Footprint& footprint) const;

 private:
  void find_lossy_links(Time now);

  const World& world_;
  // Both lists are sorted with the latest time first.
  std::vector<Time> changes_;
  std::vector<Time> changes_in_servers_;
  Time route_change_ = kForever;
  std::vector<bool> is_lossy_;  // by link
};

}  // namespace netweave
