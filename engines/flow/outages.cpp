#include "engines/flow/outages.hpp"

#include <algorithm>
#include <cmath>

namespace netweave {

bool Outages::admit(StrandId id) {
  const Strand& strand = strands_[id];
  const Time now = scheduler_.now();
  if (strand.is_zoomed || (waits_.empty() && !strand.transfer->meets_outage())) return true;
  if (const auto found = waits_.find(id); found != waits_.end()) {
    const Wait& wait = found->second;
    if (trials_ != nullptr && now < wait.covered_until)
      return !wait.has_failed && now >= wait.until;
    forget(id);
  }
  if (!strand.transfer->meets_outage()) return true;

  const Crossing crossing = trials_ != nullptr ? crossing_of(strand) : Crossing{};
  if (crossing.duration == kForever) {
    waits_[id] = {kForever, kForever};
    ++stuck_;
    return false;
  }
  const Time end = now + std::max<Time>(1, crossing.duration);
  if (crossing.has_failed) {
    waits_[id] = {.until = end, .covered_until = kForever, .has_failed = true};
    scheduler_.add(end, *this, id, strand.serial);
    return false;
  }
  const Time resumes = std::max<Time>(now, end - std::llround(crossing.share * strand.cost.time));
  longest_wait_ = std::max(longest_wait_, resumes - now);
  waits_[id] = {.until = resumes, .covered_until = end, .is_all_left = crossing.is_all_left};
  if (crossing.is_silent) silent_.insert(id);
  scheduler_.add(resumes, *this, id, strand.serial);
  // One that shares its links still has a little left at the end. Were that to meet the outage
  // anew, and so on, it would never finish.
  if (!crossing.is_all_left) scheduler_.add(end, *this, id, strand.serial);
  return false;
}

void Outages::on_event(std::uint32_t id, std::uint32_t serial) {
  if (!strands_.holds(id, serial)) return;
  const auto found = waits_.find(id);
  if (found != waits_.end() && found->second.has_failed) {
    if (found->second.until != scheduler_.now()) return;
    found->second.until = kForever;
    ++stuck_;
    last_giving_up_ = scheduler_.now();
    return;
  }
  const bool is_through =
      found != waits_.end() && found->second.is_all_left && found->second.until == scheduler_.now();
  if (!is_through && !admit(id)) {
    strands_.take_off_links(id);
  } else if (!strands_[id].is_on_links) {
    silent_.erase(id);
    resume_(id);
  }
}

void Outages::forget(StrandId id) {
  if (waits_.empty()) return;
  silent_.erase(id);
  if (const auto node = waits_.extract(id); node && node.mapped().until == kForever) --stuck_;
}

bool Outages::has_given_up(StrandId id) const {
  const auto found = waits_.find(id);
  return found != waits_.end() && found->second.has_failed && found->second.until == kForever;
}

// A crossing that ends within its epoch holds for like transfers that do too. One that outlasts it
// holds only for those that begin at the same instant.
Outages::Crossing Outages::crossing_of(const Strand& strand) {
  constexpr double kSteps = 8;
  const Time now = scheduler_.now();
  const double left = 1 - strand.progress_at(now);
  const std::uint64_t in_epoch =
      combine(combine(strand.transfer->kind, fabric_.epoch()), std::llround(left * kSteps));
  const std::uint64_t at_once = combine(in_epoch, now);
  const auto is_in_epoch = [&](const Crossing& crossing) {
    return fabric_.next_change() == kForever || crossing.duration < fabric_.next_change() - now;
  };
  if (const auto found = crossings_.find(in_epoch);
      found != crossings_.end() && is_in_epoch(found->second))
    return found->second;
  if (const auto found = crossings_.find(at_once); found != crossings_.end()) return found->second;
  const Crossing crossing = run_trial(strand, left);
  return crossings_[is_in_epoch(crossing) ? in_epoch : at_once] = crossing;
}

// Of a call that is too large, only the connections that meet the outage run.
Outages::Crossing Outages::run_trial(const Strand& strand, double left) {
  constexpr double kMostExcess = 4;
  const Transfer& transfer = *strand.transfer;
  const Time now = scheduler_.now();
  const double room = trials_->options().hops / std::max(1.0, transfer.footprint.hops);
  const double share = std::max(std::min(left, room), least_share_of(transfer));
  const auto is_of_tree = [&](const Payload& payload) {
    return fabric_.world().traffic.table().connections[payload.connection].is_of_tree();
  };
  Crossing crossing;
  std::unique_ptr<Testbed> testbed;
  std::int64_t endings = 0;
  if (transfer.is_call() &&
      (share <= kMostExcess * room || std::ranges::any_of(transfer.payloads, is_of_tree))) {
    // Whether a loss costs a timeout depends on what is sent after it. So a call that fits runs
    // from its beginning, and meets the outage with its pipeline full.
    const bool is_whole = room >= 1;
    const Time lead = is_whole ? std::llround((1 - left) * strand.cost.time) : 0;
    const Time start = std::max(strand.started, now - lead);
    const auto [recipe, cut] = cut_down(transfer, is_whole ? 1 : share);
    crossing.share = is_whole ? left : cut;
    testbed = trials_->live({.groups = {transfer.group}}, start);
    for (Rank rank = 0; rank < recipe.plan->shape.ranks(); ++rank, ++endings)
      testbed->call(0, rank, recipe, start);
  } else {
    Testbed::Traffic traffic;
    std::vector<Bytes> sizes;
    double hops = 1;
    for (const Payload& payload : transfer.payloads) {
      const Footprint own = fabric_.footprint_of({&payload, 1}, transfer.chunk());
      if (!own.faults.has_outage && !transfer.defeats_trials) continue;
      traffic.connections.push_back(payload.connection);
      sizes.push_back(payload.framed());
      hops += own.hops;
    }
    crossing.share = std::min(left, trials_->options().hops / hops);
    testbed = trials_->live(traffic, now);
    for (std::size_t index = 0; index < sizes.size(); ++index, ++endings) {
      testbed->send(testbed->add_stream(traffic.connections[index]),
                    {now, std::llround(crossing.share * static_cast<double>(sizes[index]))});
    }
  }
  if (const auto finish = trials_->try_to_advance(*testbed, endings)) {
    crossing.duration = finish->outcomes.empty() ? 0 : finish->outcomes.back().time - now;
    crossing.is_silent = finish->has_outwaited_a_stall;
  } else if (testbed->has_failed()) {
    crossing.duration = testbed->last_activity() - now;
    crossing.has_failed = true;
  }
  trials_->count_cost(*testbed);
  crossing.is_all_left = crossing.share >= left;
  return crossing;
}

}  // namespace netweave
