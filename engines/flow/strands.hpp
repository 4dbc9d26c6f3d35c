#pragma once

#include <span>
#include <vector>

#include "engines/flow/link_ledger.hpp"
#include "engines/flow/scheduler.hpp"
#include "engines/flow/shared_links.hpp"
#include "engines/flow/solo_costs.hpp"

namespace netweave {

class StrandOwner {
 public:
  virtual ~StrandOwner() = default;
  // It must end the strand, or give it a further goal.
  virtual void on_goal(StrandId id) = 0;
};

// A transfer under way. All its connections advance in proportion, so it has one progress, which
// runs from zero to one.
struct Strand {
  Transfer* transfer = nullptr;  // null while the id is not in use
  StrandOwner* owner = nullptr;
  std::uint32_t tag = 0;     // the owner's
  std::uint32_t serial = 0;  // tells apart the strands that have had this id
  SoloCost cost = {};
  Time started = 0;
  // What its transport loses to contention: how many times as long it takes as its fair rate
  // allows, and how much later a short message arrives.
  double stretch = 1;
  double delay = 0;

  double progress = 0;  // at `since`
  Time since = 0;       // which may be yet to come
  double speed = 0;     // progress per picosecond
  double goal = 1;
  double progress_before_epoch = 0;
  Time due = kForever;  // of its earliest event
  bool is_on_links = false;
  bool awaits_rate = false;  // which will then count from `since`
  bool is_zoomed = false;    // packets decide when it ends

  [[nodiscard]] double progress_at(Time time) const {
    return std::min(1.0, progress + (speed * static_cast<double>(std::max<Time>(0, time - since))));
  }
};

// The strands that are under way, at the rates that the links give them.
class Strands final : private EventHandler {
 public:
  Strands(FluidFabric& fabric, Scheduler& scheduler);

  // A new strand is not yet on the links.
  StrandId add(const Strand& strand);
  // For one that is complete.
  void remove(StrandId id);

  [[nodiscard]] const Strand& operator[](StrandId id) const { return strands_[id]; }
  [[nodiscard]] bool holds(StrandId id, std::uint32_t serial) const {
    return strands_[id].transfer != nullptr && strands_[id].serial == serial;
  }
  [[nodiscard]] std::size_t count() const { return strands_.size() - spare_ids_.size(); }
  [[nodiscard]] std::vector<StrandId> all() const;
  [[nodiscard]] const SharedLinks& links() const { return links_; }
  // The user data of the strands that have ended.
  [[nodiscard]] Bytes delivered() const { return delivered_; }
  // Until when a strand is known to have moved, which matters for one that never ends.
  [[nodiscard]] Time last_move() const { return last_move_; }
  [[nodiscard]] Time now() const { return scheduler_.now(); }

  void set_goal(StrandId id, double goal);
  void set_loss(StrandId id, double stretch, double delay);
  // It makes no progress for so long, but keeps its share of the links.
  void hold(StrandId id, Time duration);
  // One that is off the links takes no share, and makes no progress.
  void take_off_links(StrandId id);
  // A call that follows its like back to back keeps that one's place, which spares the solver both.
  // Returns whether it did.
  bool put_on_links(StrandId id);
  void set_zoomed(StrandId id, bool is_zoomed, double progress);

  // Must be called at the end of an instant. Returns whether any rate may be out of date.
  bool needs_solving();
  // Gives the strands their new speeds, and returns those that may have changed.
  std::span<const StrandId> solve();

  // The fabric changes between these two calls, and each strand then gets its new cost.
  void end_epoch();
  void begin_epoch();
  void set_cost(StrandId id, const SoloCost& cost) { strands_[id].cost = cost; }

  // By link, the bytes until now.
  std::vector<Bytes> link_totals();
  LinkLedger& ledger() { return ledger_; }

 private:
  void on_event(std::uint32_t id, std::uint32_t serial) override;
  void give_up_place();
  void update(StrandId id);
  void advance(Strand& strand);

  FluidFabric& fabric_;
  Scheduler& scheduler_;
  SharedLinks links_;
  LinkLedger ledger_;
  std::vector<Strand> strands_;
  std::vector<StrandId> spare_ids_;
  StrandId vacated_ = kNoId;  // it has ended, but the solver has not been told yet
  std::uint32_t serial_ = 0;
  Bytes delivered_ = 0;
  Time last_move_ = 0;
};

// What the solver is told of a transfer that takes so long alone.
MaxMin::Strand demand_of(const Footprint& footprint, double time, double times = 1);

}  // namespace netweave
