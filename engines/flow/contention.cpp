#include "engines/flow/contention.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "net/circuits/circuit_table.hpp"

namespace netweave {

void Contention::note_arrival(StrandId id, bool has_kept_its_place) {
  ++arrivals_;
  if (id >= states_.size()) states_.resize(id + 1);
  const bool was_pressed = states_[id].pressure.level > 0;
  states_[id] = {.pressure = {}, .is_listed = states_[id].is_listed};
  if (has_kept_its_place ? was_pressed : !strands_.links().rates().is_aside(id)) list(id);
}

void Contention::list(StrandId id) {
  if (!std::exchange(states_[id].is_listed, true)) listed_.push_back(id);
}

// Pressure needs other users, so a strand that has its links to itself is never looked at.
void Contention::review(std::span<const PoolId> changed) {
  const SharedLinks& links = strands_.links();
  for (const PoolId pool : changed) review(pool);
  for (const StrandId id : listed_) {
    states_[id].is_listed = false;
    if (strands_[id].is_on_links) set_pressure(id, pressure_on(links, id));
  }
  listed_.clear();
  grant_gains();
}

void Contention::review(PoolId pool) {
  const SharedLinks& links = strands_.links();
  // Among many users, one more or less matters only if it changes the pool's level.
  constexpr std::size_t kFew = 3;
  const auto now = static_cast<std::int8_t>(pressure_in(links, pool));
  if (std::exchange(levels_[pool], now) == now && (now == 0 || links.user_count(pool) > kFew))
    return;
  links.for_each_user(pool, [&](const MaxMin::User& user) {
    const State& state = states_[user.strand];
    if (state.is_listed) return;
    const int level = pressure_at(links, pool, user.strand, user.amount);
    if (level > state.pressure.level ||
        (pool == state.pressure.pool && level < state.pressure.level))
      list(user.strand);
  });
}

// Strands that begin together seldom begin at the same instant. So a trial waits a little for all
// of them, and its loss is then charged for the wait too.
void Contention::set_pressure(StrandId id, const Pressure& pressure) {
  constexpr double kWaitedShare = 0.06;
  State& state = states_[id];
  const int before = std::exchange(state.pressure, pressure).level;
  const Strand& strand = strands_[id];
  if (pressure.level == before || strand.is_zoomed || strand.transfer->meets_outage()) return;
  if (pressure.level == 0) {
    state.awaits_trial = false;
    strands_.set_loss(id, 1, strand.delay);
    return;
  }
  if (look_up(id) || pressure.level < before || std::exchange(state.awaits_trial, true)) return;
  state.progress_when_pressed = strand.progress_at(scheduler_.now());
  const double wait = kWaitedShare * (1 - state.progress_when_pressed) * strand.cost.time;
  scheduler_.add(scheduler_.now() + std::llround(wait), *this, id, strand.serial);
}

Contention::Keys Contention::keys_of(StrandId id) const {
  const Strand& strand = strands_[id];
  const Pressure& pressure = states_[id].pressure;
  const auto kind_of = [](const Strand& each) {
    return combine(each.transfer->kind, each.cost.is_back_to_back ? 1 : 0);
  };
  // One bit for each kind, so that neither their order nor their numbers matter.
  std::uint64_t others = 0;
  bool meets_other_job = false;
  const Transfer& transfer = *strand.transfer;
  const auto note_users = [&](PoolId pool) {
    strands_.links().for_each_user(pool, [&](const MaxMin::User& user) {
      const Strand& other = strands_[user.strand];
      if (user.strand != id) others |= std::uint64_t{1} << (kind_of(other) % 64);
      meets_other_job |= other.transfer->workload != transfer.workload;
    });
  };
  if (transfer.is_call()) {
    note_users(pressure.pool);
  } else {
    // A message waits in every queue on its way.
    for (const Load& load : transfer.footprint.loads) {
      if (const PoolId pool = fabric_.pool_of(load);
          pool == pressure.pool || pressure_at(strands_.links(), pool, id, load.amount) > 0)
        note_users(pool);
    }
  }
  std::uint64_t wide = combine(combine(transfer.workload, pressure.level),
                               std::llround(std::log2(strand.cost.time) / 2));
  wide = combine(combine(wide, transfer.is_call() ? transfer.recipe->algorithm : ""),
                 transfer.footprint.network_bytes > 0 ? 1 : 0);
  return {combine(combine(kind_of(strand), pressure.level), others),
          combine(wide, meets_other_job ? 1 : 0)};
}

// Their cost grows slowly with the run, so that they never take most of a long one.
bool Contention::has_trials_left() const {
  return hops_spent_ < (4 + std::log2(static_cast<double>(arrivals_))) * trials_.options().hops;
}

// An encounter that keeps coming back is measured again, ever more rarely.
bool Contention::look_up(StrandId id) {
  constexpr double kUsesGrowth = 6;
  const Keys keys = keys_of(id);
  if (const auto found = findings_.find(keys.narrow); found != findings_.end()) {
    Finding& finding = found->second;
    if (has_trials_left() &&
        static_cast<double>(++finding.uses) > std::pow(kUsesGrowth, finding.count))
      return false;
    apply(id, finding.mean());
    return true;
  }
  const auto found = findings_.find(keys.wide);
  if (has_trials_left() || found == findings_.end()) return false;
  // A gain is another strand's loss, which only a narrow finding goes together with.
  const Encounter::Loss loss = found->second.mean();
  apply(id, {std::max(1.0, loss.stretch), loss.delay});
  return true;
}

void Contention::apply(StrandId id, const Encounter::Loss& loss) {
  const Strand& strand = strands_[id];
  if (std::exchange(states_[id].awaits_trial, false) && strand.speed > 0) {
    const double waited =
        (strand.progress_at(scheduler_.now()) - states_[id].progress_when_pressed) / strand.speed;
    strands_.hold(id, std::llround(std::max(0.0, waited * ((loss.stretch / strand.stretch) - 1))));
  }
  strands_.set_loss(id, std::max(1.0, loss.stretch), std::max(strand.delay, loss.delay));
  if (loss.stretch < 1) gains_.emplace_back(id, loss.stretch);
}

// A strand gains only what the others in its pool have lost, so the pool is never overfull. On a
// rotor, detours move to the circuits that have room, so a gain there costs the others nothing.
void Contention::grant_gains() {
  const SharedLinks& links = strands_.links();
  const FabricPlan& plan = fabric_.world().plan;
  for (const auto& [id, stretch] : gains_) {
    const PoolId pool = states_[id].pressure.pool;
    if (is_circuit(plan.topology(), plan.topology().links()[pool]) && plan.longest_detour() > 0 &&
        plan.topology().circuits()->period > 0) {
      strands_.set_loss(id, stretch, strands_[id].delay);
      continue;
    }
    double left = links.capacity(pool);
    double fair = 0;
    links.for_each_user(pool, [&, gainer = id](const MaxMin::User& user) {
      if (user.strand == gainer) {
        fair = user.amount * links.rates().rate(gainer);
      } else {
        left -= user.amount * strands_[user.strand].speed;
      }
    });
    if (left > fair) strands_.set_loss(id, std::max(stretch, fair / left), strands_[id].delay);
  }
  gains_.clear();
}

void Contention::on_event(std::uint32_t id, std::uint32_t serial) {
  if (!strands_.holds(id, serial) || !states_[id].awaits_trial) return;
  // The links may have changed earlier in this instant.
  settle_();
  const Strand& strand = strands_[id];
  if (!states_[id].awaits_trial || !strand.is_on_links || strand.is_zoomed) return;
  if (!look_up(id)) run_trial(id);
  grant_gains();
}

void Contention::run_trial(StrandId id) {
  constexpr double kLeastWeight = 1;
  const double hops_before = trials_.hops();
  // A server's own links have no congestion control that would take time to settle.
  constexpr double kShareInAServer = 1.0 / 16;
  const PoolId pool = states_[id].pressure.pool;
  const Topology& topology = fabric_.world().plan.topology();
  const bool is_in_server = topology.is_scale_up(topology.links()[pool]);
  Encounter encounter(strands_, fabric_, id, pool,
                      trials_.options().hops * (is_in_server ? kShareInAServer : 1));
  encounter.run_controls(trials_, controls_);
  encounter.run_as_packets(trials_);
  hops_spent_ += trials_.hops() - hops_before;
  std::vector<Encounter::Verdict> verdicts = encounter.fit();
  if (std::ranges::count(verdicts, id, &Encounter::Verdict::strand) == 0)
    verdicts.push_back({id, {}, kLeastWeight});
  std::erase_if(verdicts, [&](const Encounter::Verdict& verdict) {
    return states_[verdict.strand].pressure.level == 0;
  });
  for (const auto& [member, loss, weight] : verdicts) {
    const Keys keys = keys_of(member);
    for (const std::uint64_t key : {keys.narrow, keys.wide}) {
      Finding& finding = findings_[key];
      finding.sum.stretch += weight * loss.stretch;
      finding.sum.delay += weight * loss.delay;
      finding.weight += weight;
      ++finding.count;
    }
  }
  for (const auto& [member, loss, weight] : verdicts) apply(member, loss);
}

PoolId Contention::pool_of(StrandId id) const {
  if (states_[id].pressure.level > 0) return states_[id].pressure.pool;
  const auto busiest = std::ranges::max(
      strands_[id].transfer->footprint.loads, {},
      [&](const Load& load) { return load.amount / fabric_.pool(fabric_.pool_of(load)).capacity; });
  return fabric_.pool_of(busiest);
}

}  // namespace netweave
