#include "engines/flow/strands.hpp"

#include <algorithm>
#include <cmath>

namespace netweave {

// Packets may have found better paths than the footprint's, and then it must not slow them down.
MaxMin::Strand demand_of(const Footprint& footprint, double time, double times) {
  return {.loads = footprint.loads,
          .scale = std::min(times, time / std::max(footprint.link_time, 1e-9)),
          .size = std::max(1.0, footprint.largest * times),
          .fits = true,
          .cap = 1 / time};
}

Strands::Strands(FluidFabric& fabric, Scheduler& scheduler)
    : fabric_(fabric),
      scheduler_(scheduler),
      links_(fabric.world().plan.topology().links().size(), fabric.classes()),
      ledger_(fabric) {
  begin_epoch();
}

StrandId Strands::add(const Strand& strand) {
  if (spare_ids_.empty()) {
    spare_ids_.push_back(static_cast<StrandId>(strands_.size()));
    strands_.emplace_back();
  }
  const StrandId id = spare_ids_.back();
  spare_ids_.pop_back();
  Strand& added = strands_[id] = strand;
  added.serial = ++serial_;
  added.started = added.since = now();
  return id;
}

void Strands::remove(StrandId id) {
  give_up_place();
  Strand& strand = strands_[id];
  if (strand.is_on_links && strand.transfer->is_call()) {
    vacated_ = id;
    strand.is_on_links = false;
  }
  take_off_links(id);
  Transfer& transfer = *std::exchange(strand.transfer, nullptr);
  transfer.sent += 1 - strand.progress_before_epoch;
  delivered_ += transfer.bytes;
  if (transfer.is_call()) {
    ledger_.count_later(transfer);
  } else {
    ledger_.count(transfer, transfer.sent);
  }
  spare_ids_.push_back(id);
}

std::vector<StrandId> Strands::all() const {
  std::vector<StrandId> ids;
  for (StrandId id = 0; id < strands_.size(); ++id) {
    if (strands_[id].transfer != nullptr) ids.push_back(id);
  }
  return ids;
}

void Strands::advance(Strand& strand) {
  if (strand.awaits_rate) return;
  if (strand.speed > 0) last_move_ = now();
  strand.progress = strand.progress_at(now());
  strand.since = std::max(strand.since, now());
}

// An event that comes too early only sets the next, so a strand that slows down needs no new one.
void Strands::update(StrandId id) {
  Strand& strand = strands_[id];
  advance(strand);
  strand.speed = strand.is_on_links && !strand.awaits_rate
                     ? std::min(links_.rates().rate(id) / strand.stretch, 1 / strand.cost.time)
                     : 0;
  if (strand.is_zoomed) return;
  const double left = strand.goal - strand.progress;
  const double wait = left <= 0 ? 0 : left / strand.speed;
  if (!(wait < static_cast<double>(kForever) / 4)) return;
  const Time due = std::max<Time>(now(), strand.since + std::llround(wait));
  if (due < strand.due) scheduler_.add(strand.due = due, *this, id, strand.serial);
}

void Strands::on_event(std::uint32_t id, std::uint32_t serial) {
  if (!holds(id, serial) || strands_[id].due != now()) return;
  Strand& strand = strands_[id];
  strand.due = kForever;
  if (strand.is_zoomed) return;
  advance(strand);
  if (strand.since > now() || strand.goal - strand.progress > strand.speed) {
    update(id);
    return;
  }
  strand.progress = std::max(strand.progress, strand.goal);
  strand.owner->on_goal(id);
}

void Strands::set_goal(StrandId id, double goal) {
  strands_[id].goal = goal;
  update(id);
}

void Strands::set_loss(StrandId id, double stretch, double delay) {
  strands_[id].delay = delay;
  if (std::exchange(strands_[id].stretch, stretch) != stretch) update(id);
}

void Strands::hold(StrandId id, Time duration) {
  advance(strands_[id]);
  strands_[id].since += duration;
}

void Strands::give_up_place() {
  if (vacated_ != kNoId) links_.remove(std::exchange(vacated_, kNoId));
}

bool Strands::put_on_links(StrandId id) {
  Strand& strand = strands_[id];
  strand.is_on_links = true;
  const MaxMin::Strand demand = demand_of(strand.transfer->footprint, strand.cost.time);
  if (vacated_ == id && links_.rates().strand(id).loads.data() == demand.loads.data() &&
      links_.rates().strand(id).cap == demand.cap) {
    vacated_ = kNoId;
    update(id);
    return true;
  }
  give_up_place();
  links_.add(id, demand, strand.transfer->footprint.replies, strand.transfer->footprint.voqs);
  advance(strand);
  strand.awaits_rate = !links_.rates().is_aside(id);
  update(id);
  return false;
}

void Strands::take_off_links(StrandId id) {
  Strand& strand = strands_[id];
  if (!std::exchange(strand.is_on_links, false)) return;
  links_.remove(id);
  strand.awaits_rate = false;
  advance(strand);
  strand.speed = 0;
}

void Strands::set_zoomed(StrandId id, bool is_zoomed, double progress) {
  Strand& strand = strands_[id];
  strand.is_zoomed = is_zoomed;
  strand.progress = progress;
  strand.since = now();
  update(id);
}

bool Strands::needs_solving() {
  give_up_place();
  return links_.has_changes();
}

std::span<const StrandId> Strands::solve() {
  give_up_place();
  const std::span<const StrandId> solved = links_.solve();
  for (const StrandId id : solved) {
    Strand& strand = strands_[id];
    if (std::exchange(strand.awaits_rate, false))
      strand.speed = std::min(links_.rates().rate(id) / strand.stretch, 1 / strand.cost.time);
    update(id);
  }
  return solved;
}

void Strands::end_epoch() {
  give_up_place();
  for (const StrandId id : all()) {
    take_off_links(id);
    Strand& strand = strands_[id];
    strand.transfer->sent +=
        strand.progress - std::exchange(strand.progress_before_epoch, strand.progress);
    ledger_.count(*strand.transfer, strand.transfer->sent);
  }
  ledger_.end_epoch();
}

void Strands::begin_epoch() {
  const auto pools = static_cast<PoolId>(fabric_.world().plan.topology().links().size());
  for (PoolId pool = 0; pool < pools; ++pool)
    links_.set_pool(pool, fabric_.pool(pool).capacity, fabric_.policy_at(pool));
}

std::vector<Bytes> Strands::link_totals() {
  ledger_.catch_up();
  for (const Strand& strand : strands_) {
    if (strand.transfer == nullptr) continue;
    ledger_.count(*strand.transfer, strand.transfer->sent +
                                        (strand.progress_at(now()) - strand.progress_before_epoch));
  }
  return ledger_.totals();
}

}  // namespace netweave
