#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/error.hpp"
#include "engines/flow/fluid_fabric.hpp"
#include "engines/flow/options.hpp"

namespace netweave {

// No trial is cut shorter, so that a congestion control has time to react.
inline constexpr double kLeastRoundTrips = 16;
// Congestion controls forget within a few milliseconds.
inline constexpr Time kMemoryOfAControl = kMillisecond;

// The packets of a trial gave up, stalled or deadlocked.
class TrialFailed : public InputError {
 public:
  using InputError::InputError;
};

// Makes and runs the short packet runs from which costs come.
class Trials {
 public:
  Trials(const FluidFabric& fabric, const TrialOptions& options)
      : fabric_(fabric), options_(options) {}

  [[nodiscard]] const TrialOptions& options() const { return options_; }
  // The user data that all trials have carried.
  [[nodiscard]] Bytes bytes() const { return bytes_; }
  // What they have cost, with the building of their devices.
  [[nodiscard]] double hops() const { return hops_; }
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] std::int64_t failures() const { return failures_; }

  // The hops for a longer trial, of at most `wanted`. A run has only a few of those to give.
  double draw_on_reserve(double wanted);

  // A testbed on which the faults and routes stay as they are now.
  std::unique_ptr<Testbed> frozen(const Testbed::Traffic& traffic);
  // One on which they go on changing. No order may be given for a time before `now`.
  std::unique_ptr<Testbed> live(const Testbed::Traffic& traffic, Time now);

  struct Finish {
    std::vector<Outcome> outcomes;
    bool has_outwaited_a_stall = false;  // for once nothing arrived for longer than `stop.stall`
  };
  // Runs until so many calls have ended on a rank or messages have been acknowledged. It returns
  // nothing if the packets never get that far. The caller counts the cost.
  std::optional<Finish> try_to_advance(Testbed& testbed, std::int64_t endings) const;
  // The same, but then it throws a TrialFailed, which refuses the scenario unless it is caught.
  std::vector<Outcome> advance(Testbed& testbed, std::int64_t endings);
  // As advance(), for a testbed that runs no further. It counts the cost.
  std::vector<Outcome> finish(Testbed& testbed, std::int64_t endings);
  void count_cost(const Testbed& testbed);

 private:
  const FluidFabric& fabric_;
  TrialOptions options_;
  Bytes bytes_ = 0;
  double hops_ = 0;
  double drawn_ = 0;
  std::int64_t count_ = 0;
  std::int64_t failures_ = 0;
};

// What a testbed has cost so far, with the building of its devices.
double hops_of(const Testbed& testbed);
// The least share of a call that, as a call of its own, still spends most of its time on its bytes.
double least_share_of(const Transfer& transfer);
// The recipe for about that share of a call, and the share that it is for. That is the whole call
// where it cannot be cut.
std::pair<Recipe, double> cut_down(const Transfer& transfer, double share);

}  // namespace netweave
