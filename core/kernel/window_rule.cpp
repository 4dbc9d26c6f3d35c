#include "core/kernel/window_rule.hpp"

#include <algorithm>

#include "core/kernel/arrival_sorter.hpp"

namespace netweave {

WindowRule::WindowRule(const Partition& partition) : phases_(partition.phases) {
  // Each phase has a barrier of its own, which a window must grow by half to pay for.
  const Time plain = std::min(partition.lookahead, ArrivalSorter::kLongestWindow);
  if (has_phases() && usual_length() >= plain + divide_up(plain, 2)) return;
  phases_ = {};
  phases_.lookahead[0][0] = plain;
}

Time WindowRule::usual_length() const {
  return std::min(phases_.window(), ArrivalSorter::kLongestWindow);
}

// The phase that is behind runs until its own events could come back to it, or the other's reach
// it.
Window WindowRule::window(const PhaseTimes& next, Time limit) const {
  const unsigned own = next[1] < next[0] ? 1 : 0;
  const unsigned other = own ^ 1U;
  const auto& delay = phases_.lookahead;
  const Time length = std::min(
      {delay[own][own], delay[own][other] + delay[other][own], ArrivalSorter::kLongestWindow});
  return {next[own], std::min({next[own] + length, next[other] + delay[other][own], limit}), own};
}

}  // namespace netweave
