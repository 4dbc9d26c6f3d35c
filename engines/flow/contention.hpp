#pragma once

#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "engines/flow/encounter.hpp"
#include "engines/flow/pressure.hpp"

namespace netweave {

// Gives each strand under pressure the loss that its transport showed in a like encounter, and runs
// a trial of the encounters that are new.
class Contention final : private EventHandler {
 public:
  // `settle` must bring the rates up to date, and so call review().
  Contention(Strands& strands, FluidFabric& fabric, Trials& trials, Scheduler& scheduler,
             std::function<void()> settle)
      : strands_(strands),
        fabric_(fabric),
        trials_(trials),
        scheduler_(scheduler),
        settle_(std::move(settle)),
        levels_(fabric.world().plan.topology().links().size()) {}

  // For a strand that has been put on the links. One that has kept the place of the strand before
  // it meets the same pressure.
  void note_arrival(StrandId id, bool has_kept_its_place);
  // Must follow each Strands::solve(), with the pools that it found changed, and each arrival.
  void review(std::span<const PoolId> changed);
  [[nodiscard]] bool is_pressed(StrandId id) const {
    return strands_[id].is_on_links && states_[id].pressure.level > 0;
  }
  // Where the strand is pressed most, or else its busiest pool.
  [[nodiscard]] PoolId pool_of(StrandId id) const;

 private:
  struct State {
    Pressure pressure;
    bool is_listed = false;
    bool awaits_trial = false;
    double progress_when_pressed = 0;
  };
  struct Finding {
    Encounter::Loss sum{0, 0};
    double weight = 0;
    double count = 0;
    std::int64_t uses = 0;

    [[nodiscard]] Encounter::Loss mean() const {
      return {sum.stretch / weight, sum.delay / weight};
    }
  };
  // Encounters are alike in a narrow sense, and in a wide one that serves once trials grow many.
  struct Keys {
    std::uint64_t narrow;
    std::uint64_t wide;
  };

  void list(StrandId id);
  void review(PoolId pool);
  void set_pressure(StrandId id, const Pressure& pressure);
  [[nodiscard]] Keys keys_of(StrandId id) const;
  [[nodiscard]] bool has_trials_left() const;
  // Returns false if the strand needs a trial.
  bool look_up(StrandId id);
  void apply(StrandId id, const Encounter::Loss& loss);
  void grant_gains();
  void run_trial(StrandId id);
  void on_event(std::uint32_t id, std::uint32_t serial) override;

  Strands& strands_;
  FluidFabric& fabric_;
  Trials& trials_;
  Scheduler& scheduler_;
  std::function<void()> settle_;
  std::vector<State> states_;  // by strand
  std::vector<StrandId> listed_;
  std::vector<std::pair<StrandId, double>> gains_;  // stretches below one, not yet granted
  std::vector<std::int8_t> levels_;                 // by pool, when it was last reviewed
  std::unordered_map<std::uint64_t, Finding> findings_;
  std::unordered_map<std::uint64_t, double> controls_;
  std::int64_t arrivals_ = 0;
  double hops_spent_ = 0;
};

}  // namespace netweave
