// Bonato et al., "REPS: Recycled Entropy Packet Spraying", with the behaviour of uet-htsim.
#include <algorithm>
#include <vector>

#include "transport/paths/entropy_walk.hpp"

namespace netweave {
namespace {

struct Parameters {
  std::uint32_t entropies;
  std::size_t slots;
  Time freeze;
};

class Reps final : public PathSelector {
 public:
  Reps(const Parameters& parameters, Random random)
      : parameters_(parameters), walk_(parameters.entropies, random), good_(parameters.slots) {}

  Entropy next(Time /*now*/) override {
    if (explorations_ > 0) {
      --explorations_;
      return walk_.any();
    }
    if (unused_ > 0) return good_[(stored_ - unused_--) % good_.size()];
    // After a timeout a new value may well be on the failed path, so it keeps to known ones.
    if (frozen_until_ != kNever && stored_ > 0)
      return good_[reused_++ % std::min(stored_, good_.size())];
    return walk_.any();
  }

  void on_feedback(const PathFeedback& feedback) override {
    constexpr int kExplorationsAfterFreeze = 16;
    if (frozen_until_ != kNever && feedback.now > frozen_until_) {
      frozen_until_ = kNever;
      stored_ = unused_ = 0;
      explorations_ = kExplorationsAfterFreeze;
    }
    if (feedback.outcome == PathFeedback::Outcome::good) {
      good_[stored_++ % good_.size()] = feedback.entropy;
      unused_ = std::min(unused_ + 1, good_.size());
    } else if (feedback.outcome == PathFeedback::Outcome::timed_out) {
      if (frozen_until_ == kNever && explorations_ == 0)
        frozen_until_ = feedback.now + parameters_.freeze;
      // A remembered value whose path has since failed would otherwise be tried until the thaw.
      std::ranges::replace(good_, feedback.entropy, walk_.any());
    }
  }

 private:
  const Parameters& parameters_;
  EntropyWalk walk_;
  std::vector<Entropy> good_;
  std::size_t stored_ = 0;
  std::size_t unused_ = 0;
  std::size_t reused_ = 0;
  Time frozen_until_ = kNever;
  int explorations_ = 0;
};

PathScheme make(const Settings& settings, const TransportFacts& /*facts*/) {
  const Parameters parameters{read_entropies(settings),
                              static_cast<std::size_t>(settings.integer("slots")),
                              settings.time("freeze")};
  return spraying(selector_factory<Reps>(parameters), parameters.entropies);
}

const Registration<PathMaker> registration{
    {.category = "paths",
     .kind = "reps",
     .help =
         "REPS: reuses entropy values that came back unmarked, and otherwise tries a random one.",
     .parameters =
         {
             kEntropiesKey,
             {"slots", Type::integer, "8", "Good values that it remembers", "1..4096"},
             {"freeze", Type::time, "10ms", "How long it tries no new value after a timeout"},
         }},
    make};

}  // namespace
}  // namespace netweave
