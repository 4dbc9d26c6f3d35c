// The part of SoloCosts that decides which transfers are alike.
#include "engines/flow/solo_costs.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace netweave {
namespace {

enum class Rhythm : std::uint8_t { first, back_to_back, soon, rested };

// Values within a factor of 2^(1/steps) share a number.
std::uint64_t log_bucket(double value, double steps) {
  return static_cast<std::uint64_t>(std::llround(std::log2(std::max(value, 1e-9)) * steps));
}

Rhythm rhythm_of(Time rest, double estimate) {
  constexpr double kNoRest = 0.1;
  if (rest == kForever) return Rhythm::first;
  if (static_cast<double>(rest) < kNoRest * estimate) return Rhythm::back_to_back;
  return rest < kMemoryOfAControl ? Rhythm::soon : Rhythm::rested;
}

// Tells apart how far ahead of the last rank the others began, and whether the root was the last.
std::uint64_t skew_of(const Transfer& transfer, std::span<const Time> begun) {
  if (begun.empty()) return 0;
  const Time last = std::ranges::max(begun);
  double lead = 0;
  for (const Time time : begun) lead += static_cast<double>(last - time);
  lead /= static_cast<double>(begun.size()) * transfer.estimate;
  constexpr auto kLeads = std::to_array({0.03, 0.1, 0.2, 0.35, 0.6, 1.0, 2.0});
  auto bucket = static_cast<std::uint64_t>(std::ranges::upper_bound(kLeads, lead) - kLeads.begin());
  // A trial that costs much is not repeated for small differences.
  constexpr std::uint64_t kCoarse = 4;
  if (!transfer.fits_a_trial) bucket = (bucket + kCoarse - 2) / kCoarse;
  if (bucket == 0) return 0;
  const Call& call = transfer.recipe->plan->call;
  const bool is_root_last = has_root(call.op) && begun[call.root] == last;
  return (2 * bucket) + static_cast<std::uint64_t>(is_root_last);
}

// Calls that follow each other with no pause on any rank find their own skew in the trial. A trial
// that has no room to repeat any other call can only tell a later one from the first.
std::pair<Onset, Rhythm> onset_in_trial(const Transfer& transfer, Onset onset, Rhythm rhythm) {
  if (!transfer.is_call()) return {{}, Rhythm::first};
  onset.repeats_last &= rhythm == Rhythm::back_to_back &&
                        rhythm_of(onset.longest_pause, transfer.estimate) == Rhythm::back_to_back;
  if (onset.repeats_last) {
    onset.begun = {};
    return {onset, rhythm};
  }
  const bool keeps_rhythm =
      rhythm == Rhythm::first || (rhythm == Rhythm::rested && transfer.fits_a_trial);
  return {onset, keeps_rhythm ? rhythm : Rhythm::soon};
}

}  // namespace

// The busiest link's time for a byte tells how the transfer collides with itself, and the delay
// how far it goes.
std::uint64_t SoloCosts::kind_of(const Transfer& transfer) const {
  const Footprint& footprint = transfer.footprint;
  const auto bytes = static_cast<double>(std::max<Bytes>(transfer.bytes, 1));
  std::uint64_t kind = combine(transfer.workload, footprint.faults.impairment);
  // Routes that avoid a dead link meet no fault, but they are other routes.
  if (fabric_.faults().has_outage) kind = combine(kind, fabric_.faults().impairment);
  kind = combine(kind, log_bucket(footprint.delay, 2));
  if (!transfer.is_call()) {
    const Connection& connection =
        fabric_.world().traffic.table().connections[transfer.payloads.front().connection];
    kind = combine(combine(kind, connection.profile), connection.traffic_class);
    return combine(combine(kind, log_bucket(bytes, 1)), log_bucket(footprint.link_time / bytes, 2));
  }
  const Plan& plan = *transfer.recipe->plan;
  if (trials_->options().is_by_group)
    kind = combine(combine(combine(kind, transfer.group.id), plan.call.size), plan.call.root);
  kind = combine(kind, transfer.recipe->algorithm);
  for (const std::int64_t value :
       {static_cast<std::int64_t>(plan.call.op), static_cast<std::int64_t>(plan.protocol),
        std::int64_t{plan.channels}, std::int64_t{plan.call.pair_sizes},
        std::int64_t{plan.shape.ranks()}, plan.shape.server_count(), plan.shape.most_local})
    kind = combine(kind, value);
  return combine(combine(kind, log_bucket(bytes, 2)), log_bucket(footprint.link_time / bytes, 8));
}

// A fault that packets cannot get through may yet end, as an outage does, so it is timed as one.
SoloCost SoloCosts::of(Transfer& transfer, const Onset& onset) {
  try {
    return look_up(transfer, onset);
  } catch (const TrialFailed&) {
    defeating_kinds_.insert(transfer.kind);
    return look_up(transfer, onset);
  }
}

SoloCost SoloCosts::look_up(Transfer& transfer, const Onset& onset) {
  if (fabric_.place(transfer) && trials_ != nullptr) {
    transfer.kind = kind_of(transfer);
    transfer.fits_a_trial = transfer.footprint.hops <= hops_allowed(transfer);
    const Faults& faults = transfer.footprint.faults;
    transfer.defeats_trials = faults.has_brief_fault && !faults.has_outage;
  }
  transfer.defeats_trials |= !defeating_kinds_.empty() && defeating_kinds_.contains(transfer.kind);
  const double estimate = transfer.estimate;
  const Rhythm rhythm = rhythm_of(onset.rest, estimate);
  SoloCost cost{estimate, transfer.latency, nullptr, rhythm == Rhythm::back_to_back};
  // Packets would never get through an outage that does not end.
  if (trials_ == nullptr || transfer.meets_outage()) return cost;
  if (fabric_.is_scale_out_free() && transfer.footprint.network_bytes > 0) return cost;

  const auto [measured, pace] = onset_in_trial(transfer, onset, rhythm);
  const auto pattern = (skew_of(transfer, measured.begun) * 4) + static_cast<std::uint64_t>(pace);
  Measurement& measurement = measurements_[combine(transfer.kind, pattern)];
  if (measurement.uses_left == 0) cost.as_packets = measure(transfer, measured, measurement);
  --measurement.uses_left;
  cost.time = measurement.time * estimate;
  cost.fixed = measurement.fixed * estimate;
  cost.endings = measurement.endings;
  return cost;
}

}  // namespace netweave
