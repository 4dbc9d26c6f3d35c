#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/coordinator.hpp"
#include "engines/flow/contention.hpp"
#include "engines/flow/outages.hpp"

namespace netweave {

// Follows the strands from outside, as a zoom or a check does.
class StrandWatcher {
 public:
  virtual ~StrandWatcher() = default;
  virtual void on_start(StrandId /*id*/, const Onset& /*onset*/) {}
  virtual void on_new_speed(StrandId /*id*/) {}
  // The strand is still there.
  virtual void on_end(StrandId /*id*/) {}
  // The faults or routes are about to change.
  virtual void on_epoch_end() {}
  // They have changed, and the strands have their new footprints.
  virtual void on_epoch_begin() {}
};

// Carries transfers. Fluid rates decide who shares what, and packets say what it costs. As a
// coordinator, it follows the faults and routes.
class FluidNetwork final : public Coordinator, private EventHandler {
 public:
  FluidNetwork(const World& world, const FlowOptions& options, Scheduler& scheduler);

  void add_watcher(StrandWatcher& watcher) { watchers_.push_back(&watcher); }

  // The owner is told when the strand reaches its goal, which is its first ending. The transfer
  // must last until then.
  StrandId start(Transfer& transfer, const Onset& onset, StrandOwner& owner, std::uint32_t tag,
                 bool is_zoomed);
  void end(StrandId id);
  // Hands a strand to packets, or takes it back with the progress that they have made.
  void set_zoomed(StrandId id, bool is_zoomed, double progress);
  // Must be called at the end of each instant.
  void end_instant();
  // Brings all rates up to date.
  void settle();

  [[nodiscard]] Time next_time() const override { return fabric_.next_change(); }
  std::optional<StopCause> act(Time now) override;

  // Whether any strand will move again in this epoch, before the run has stalled.
  [[nodiscard]] bool is_moving(Time last_progress) const;
  // When the fabric next changes, if a strand waits for that.
  [[nodiscard]] Time awaited_change() const;
  // No present strand moves before this, which is 0 if any does not wait for an outage to end.
  [[nodiscard]] Time next_move() const;
  // When a strand last ended.
  [[nodiscard]] Time last_end() const { return last_end_; }
  [[nodiscard]] Time now() const { return scheduler_.now(); }
  FluidFabric& fabric() { return fabric_; }
  Strands& strands() { return strands_; }
  [[nodiscard]] const Strands& strands() const { return strands_; }
  [[nodiscard]] const Outages& outages() const { return outages_; }
  // These two are null without trials.
  [[nodiscard]] Trials* trials() const { return trials_.get(); }
  [[nodiscard]] const Contention* contention() const { return contention_.get(); }

 private:
  void put_on_links(StrandId id);
  void note_change(StrandId id);
  void on_event(std::uint32_t /*subject*/, std::uint32_t /*detail*/) override {}

  Scheduler& scheduler_;
  FluidFabric fabric_;
  std::unique_ptr<Trials> trials_;
  SoloCosts solo_costs_;
  Strands strands_;
  std::unique_ptr<Contention> contention_;
  Outages outages_;
  std::vector<StrandWatcher*> watchers_;
  Time last_end_ = 0;
  Time shortest_change_ = kForever;  // the least time alone, of the strands that came or went
  Time unsettled_since_ = kNever;
  Time settles_at_ = kForever;
};

}  // namespace netweave
