#pragma once

#include <algorithm>
#include <vector>

#include "transport/paths/entropy_walk.hpp"

namespace netweave {

// Sprays, but passes over entropy values that have met congestion, for longer the worse it was.
// The penalties are those of uet-htsim.
class BitmapPaths : public PathSelector {
 public:
  BitmapPaths(std::uint32_t entropies, Random random)
      : walk_(entropies, random), penalties_(entropies) {}

  Entropy next(Time /*now*/) override {
    Entropy entropy = walk_.next();
    for (std::uint32_t skipped = 0; skipped < walk_.count() && penalty(entropy) > 0; ++skipped) {
      if (skipped == 0) --penalty(entropy);
      entropy = walk_.next();
    }
    return entropy;
  }

  void on_feedback(const PathFeedback& feedback) override {
    std::uint8_t& own = penalty(feedback.entropy);
    own = static_cast<std::uint8_t>(std::min(kMostPenalty, own + penalty_for(feedback.outcome)));
  }

 private:
  static constexpr int kMostPenalty = 15;

  static int penalty_for(PathFeedback::Outcome outcome) {
    switch (outcome) {
      case PathFeedback::Outcome::marked:
        return 1;
      case PathFeedback::Outcome::trimmed:
      case PathFeedback::Outcome::lost:
        return 4;
      case PathFeedback::Outcome::timed_out:
        return kMostPenalty;
      default:
        return 0;
    }
  }
  std::uint8_t& penalty(Entropy entropy) { return penalties_[walk_.index_of(entropy)]; }

  EntropyWalk walk_;
  std::vector<std::uint8_t> penalties_;
};

}  // namespace netweave
