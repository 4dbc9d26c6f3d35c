#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "core/ids.hpp"
#include "core/units.hpp"

namespace netweave {

inline constexpr unsigned kPhases = 2;
using PhaseTimes = std::array<Time, kPhases>;

inline PhaseTimes earliest(const PhaseTimes& one, const PhaseTimes& other) {
  return {std::min(one[0], other[0]), std::min(one[1], other[1])};
}

// Two sets of processes whose windows take turns. A window can then last for the way to the other
// set and back, and not only for the shorter of the two.
struct Phases {
  std::vector<std::uint8_t> of_process = {};  // empty for one set
  // The least delay from a process of one phase to another process, by the two phases.
  std::array<PhaseTimes, kPhases> lookahead{{{kForever, kForever}, {kForever, kForever}}};

  // How long a window can be while both phases are busy.
  [[nodiscard]] Time window() const {
    return std::min({lookahead[0][0], lookahead[1][1], lookahead[0][1] + lookahead[1][0]});
  }
};

// How the nodes are grouped into logical processes. The grouping changes no result.
struct Partition {
  std::vector<ProcessId> process_of;  // by node
  // Each process's position in [0, 1). Threads begin with equal ranges, so neighbours should be
  // close.
  std::vector<double> position;
  // Nothing that one process posts to another arrives sooner than this. It must be at least 1.
  Time lookahead = kForever;
  Phases phases = {};
};

}  // namespace netweave
