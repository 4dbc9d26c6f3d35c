#include "engines/flow/fluid_network.hpp"

#include <algorithm>

namespace netweave {
namespace {

// Ranks that begin early send before the last one begins, and a trial credits the call with that.
// But they cannot use the link while it still carries the call before.
double least_time(Transfer& call, std::span<const Time> begun, Time now) {
  const auto start = static_cast<double>(now);
  const auto first = static_cast<double>(std::ranges::min(begun));
  call.carried_at = std::clamp(call.carried_at, first, start) + call.footprint.link_time;
  return call.carried_at - start;
}

}  // namespace

FluidNetwork::FluidNetwork(const World& world, const FlowOptions& options, Scheduler& scheduler)
    : scheduler_(scheduler),
      fabric_(world),
      trials_(options.trials ? std::make_unique<Trials>(fabric_, *options.trials) : nullptr),
      solo_costs_(fabric_, trials_.get()),
      strands_(fabric_, scheduler),
      contention_(trials_ && !fabric_.is_scale_out_free()
                      ? std::make_unique<Contention>(strands_, fabric_, *trials_, scheduler,
                                                     [this] { settle(); })
                      : nullptr),
      outages_(strands_, fabric_, trials_.get(), scheduler,
               [this](StrandId id) { put_on_links(id); }) {}

StrandId FluidNetwork::start(Transfer& transfer, const Onset& onset, StrandOwner& owner,
                             std::uint32_t tag, bool is_zoomed) {
  Strand strand{.transfer = &transfer, .owner = &owner, .tag = tag, .is_zoomed = is_zoomed};
  strand.cost = solo_costs_.of(transfer, onset);
  if (!onset.begun.empty() && !transfer.meets_outage())
    strand.cost.time = std::max(strand.cost.time, least_time(transfer, onset.begun, now()));
  if (strand.cost.endings) strand.goal = strand.cost.endings->distinct.front();
  const StrandId id = strands_.add(strand);
  if (outages_.admit(id)) put_on_links(id);
  for (StrandWatcher* watcher : watchers_) watcher->on_start(id, onset);
  return id;
}

void FluidNetwork::put_on_links(StrandId id) {
  const bool has_kept_its_place = strands_.put_on_links(id);
  if (contention_) contention_->note_arrival(id, has_kept_its_place);
  note_change(id);
  for (StrandWatcher* watcher : watchers_) watcher->on_new_speed(id);
}

void FluidNetwork::note_change(StrandId id) {
  if (strands_[id].is_on_links && !strands_.links().rates().is_aside(id))
    shortest_change_ = std::min<Time>(shortest_change_, std::llround(strands_[id].cost.time));
}

void FluidNetwork::end(StrandId id) {
  for (StrandWatcher* watcher : watchers_) watcher->on_end(id);
  note_change(id);
  outages_.forget(id);
  strands_.remove(id);
  last_end_ = now();
}

// It joins the links anew, so that its pressure is looked at again.
void FluidNetwork::set_zoomed(StrandId id, bool is_zoomed, double progress) {
  strands_.take_off_links(id);
  outages_.forget(id);
  strands_.set_zoomed(id, is_zoomed, progress);
  strands_.set_loss(id, 1, 0);
  if (outages_.admit(id)) put_on_links(id);
}

// Where solving is costly, changes that come close together are solved together. They wait for a
// part of the shortest strand's time, and a new strand's rate then counts from its start.
void FluidNetwork::end_instant() {
  constexpr std::int64_t kCheapWork = 20'000;
  constexpr double kWaitForALoad = 250;
  constexpr double kShareForALoad = 5e-7;
  if (!strands_.needs_solving()) {
    settle();
    return;
  }
  if (unsettled_since_ == kNever) unsettled_since_ = now();
  const auto work =
      static_cast<double>(std::max<std::int64_t>(0, strands_.links().work() - kCheapWork));
  const double share = std::clamp(work * kShareForALoad, 0.1, 0.5);
  const Time due =
      unsettled_since_ +
      std::llround(std::min(work * kWaitForALoad, share * static_cast<double>(shortest_change_)));
  if (due <= now()) {
    settle();
  } else if (due < settles_at_) {
    scheduler_.add(settles_at_ = due, *this, 0);
  }
}

void FluidNetwork::settle() {
  unsettled_since_ = kNever;
  settles_at_ = kForever;
  shortest_change_ = kForever;
  const bool solves = strands_.needs_solving();
  const std::span<const StrandId> changed = solves ? strands_.solve() : std::span<const StrandId>();
  if (contention_)
    contention_->review(solves ? strands_.links().changed() : std::span<const PoolId>());
  for (StrandWatcher* watcher : watchers_) {
    for (const StrandId id : changed) watcher->on_new_speed(id);
  }
}

std::optional<StopCause> FluidNetwork::act(Time now) {
  scheduler_.skip_to(now);
  for (StrandWatcher* watcher : watchers_) watcher->on_epoch_end();
  strands_.end_epoch();
  fabric_.advance(now);
  strands_.begin_epoch();
  for (const StrandId id : strands_.all()) {
    const Strand& strand = strands_[id];
    SoloCost cost =
        solo_costs_.of(*strand.transfer,
                       {.rest = strand.cost.is_back_to_back ? 0 : kForever, .repeats_last = true});
    cost.endings = strand.cost.endings;
    cost.as_packets = strand.cost.as_packets;
    strands_.set_cost(id, cost);
    strands_.set_loss(id, 1, strand.delay);
    if (outages_.admit(id)) put_on_links(id);
  }
  settle();
  for (StrandWatcher* watcher : watchers_) watcher->on_epoch_begin();
  return std::nullopt;
}

Time FluidNetwork::awaited_change() const {
  return trials_ || strands_.count() == 0 ? kForever : fabric_.next_change();
}

Time FluidNetwork::next_move() const {
  if (strands_.count() == 0) return kForever;
  const auto is_on_links = [this](StrandId id) { return strands_[id].is_on_links; };
  if (!outages_.has_waits() || std::ranges::any_of(strands_.all(), is_on_links)) return 0;
  return std::min(scheduler_.next_time(), next_time());
}

bool FluidNetwork::is_moving(Time last_progress) const {
  const bool is_too_late = scheduler_.next_time() - last_progress > fabric_.world().stall_horizon;
  return strands_.count() > outages_.stuck() + (is_too_late ? outages_.silent() : 0);
}

}  // namespace netweave
