// Path health in the manner of OCP MRC, from its public API and third-party notes, not its
// specification: a packet that vanishes retires its path, and a probe brings the path back.
#include <algorithm>
#include <vector>

#include "transport/paths/entropy_walk.hpp"

namespace netweave {
namespace {

struct Parameters {
  std::uint32_t entropies;
  std::uint32_t most_retired;
  Time probe_interval;
};

class HealthyPaths final : public PathSelector {
 public:
  HealthyPaths(const Parameters& parameters, Random random)
      : parameters_(parameters),
        walk_(parameters.entropies, random),
        states_(parameters.entropies) {}

  Entropy next(Time /*now*/) override {
    for (;;) {
      const Entropy entropy = walk_.next();
      State& state = states_[walk_.index_of(entropy)];
      if (state == State::good) return entropy;
      if (state == State::congested) state = State::good;
    }
  }

  void on_feedback(const PathFeedback& feedback) override {
    using enum PathFeedback::Outcome;
    State& state = states_[walk_.index_of(feedback.entropy)];
    if (state == State::retired) {
      if (feedback.outcome != probe_answered) return;
      state = State::good;
      --retired_;
    } else if (feedback.outcome == marked || feedback.outcome == trimmed) {
      state = State::congested;
    } else if (feedback.outcome == lost || feedback.outcome == timed_out) {
      if (retired_ == parameters_.most_retired) {
        // The newest evidence wins, so that it cannot be left with only bad paths.
        if (retired_ == 0) return;
        states_[next_retired()] = State::good;
        --retired_;
      }
      state = State::retired;
      ++retired_;
    }
  }

  std::optional<Entropy> path_to_probe(Time now) override {
    if (retired_ == 0 || now < next_probe_) return std::nullopt;
    next_probe_ = now + parameters_.probe_interval;
    return walk_.at(next_retired());
  }

 private:
  enum class State : std::uint8_t { good, congested, retired };

  // Goes round the retired paths, of which there is at least one.
  std::uint32_t next_retired() {
    cursor_ = (cursor_ + 1) % walk_.count();
    while (states_[cursor_] != State::retired) cursor_ = (cursor_ + 1) % walk_.count();
    return cursor_;
  }

  const Parameters& parameters_;
  EntropyWalk walk_;
  std::vector<State> states_;
  std::uint32_t retired_ = 0;
  std::uint32_t cursor_ = 0;
  Time next_probe_ = 0;
};

PathScheme make(const Settings& settings, const TransportFacts& facts) {
  const std::uint32_t entropies = read_entropies(settings);
  const auto active =
      static_cast<std::uint32_t>(std::ceil(settings.number("min_active") * entropies));
  PathScheme scheme = spraying(selector_factory<HealthyPaths>(Parameters{
                                   entropies, entropies - std::max(1U, active),
                                   settings.time_or("probe_interval", facts.round_trip)}),
                               entropies);
  scheme.probes = true;
  return scheme;
}

const Registration<PathMaker> registration{
    {.category = "paths",
     .kind = "health",
     .help = "MRC-like: sprays, skips a congested path once, and retires a lossy one until a probe "
             "returns.",
     .parameters =
         {
             kEntropiesKey,
             {"min_active", Type::number, "0.25", "The share of paths that is never retired",
              "0..1"},
             {"probe_interval", Type::time, "auto",
              "Between probes of retired paths; auto is a round trip"},
         }},
    make};

}  // namespace
}  // namespace netweave
