#include "engines/flow/fluid_network.hpp"

namespace netweave {

FluidNetwork::FluidNetwork(const World& world, const FlowOptions& options, Scheduler& scheduler)
    : scheduler_(scheduler),
      fabric_(world),
      trials_(options.trials ? std::make_unique<Trials>(fabric_, *options.trials) : nullptr),
      solo_costs_(fabric_, trials_.get()),
      strands_(fabric_, scheduler),
      contention_(trials_ ? std::make_unique<Contention>(strands_, fabric_, *trials_, scheduler)
                          : nullptr),
      outages_(strands_, fabric_, trials_.get(), scheduler,
               [this](StrandId id) { put_on_links(id); }) {}

StrandId FluidNetwork::start(Transfer& transfer, const Onset& onset, StrandOwner& owner,
                             std::uint32_t tag, bool is_zoomed) {
  Strand strand{.transfer = &transfer, .owner = &owner, .tag = tag, .is_zoomed = is_zoomed};
  strand.cost = solo_costs_.of(transfer, onset);
  if (strand.cost.endings) strand.goal = strand.cost.endings->distinct.front();
  const StrandId id = strands_.add(strand);
  if (outages_.admit(id)) put_on_links(id);
  for (StrandWatcher* watcher : watchers_) watcher->on_start(id, onset);
  return id;
}

void FluidNetwork::put_on_links(StrandId id) {
  strands_.set_on_links(id, true);
  if (contention_) contention_->note_arrival(id);
}

void FluidNetwork::end(StrandId id) {
  for (StrandWatcher* watcher : watchers_) watcher->on_end(id);
  outages_.forget(id);
  strands_.remove(id);
  last_end_ = now();
}

// It joins the links anew, so that its pressure is looked at again.
void FluidNetwork::set_zoomed(StrandId id, bool is_zoomed, double progress) {
  strands_.set_on_links(id, false);
  outages_.forget(id);
  strands_.set_zoomed(id, is_zoomed, progress);
  strands_.set_loss(id, 1, 0);
  if (outages_.admit(id)) put_on_links(id);
}

void FluidNetwork::settle() {
  if (!strands_.links().has_changes()) return;
  const std::span<const StrandId> changed = strands_.solve();
  if (contention_) contention_->review();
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
  return std::nullopt;
}

Time FluidNetwork::awaited_change() const {
  return trials_ || strands_.count() == 0 ? kForever : fabric_.next_change();
}

bool FluidNetwork::is_moving() const { return strands_.count() > outages_.stuck(); }

}  // namespace netweave
