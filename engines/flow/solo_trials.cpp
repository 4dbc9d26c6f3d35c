// The part of SoloCosts that runs the trials.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "engines/flow/solo_costs.hpp"

namespace netweave {
namespace {

// Each distinct ending costs an event, so they are rounded to eighths.
std::shared_ptr<const Endings> endings_of(std::span<const double> ends, double time) {
  constexpr double kSteps = 8;
  Endings endings;
  for (const double end : ends) {
    endings.by_rank.push_back(
        static_cast<float>(std::clamp(std::round(end / time * kSteps), 0.0, kSteps) / kSteps));
  }
  endings.distinct = endings.by_rank;
  endings.distinct.push_back(1);
  std::ranges::sort(endings.distinct);
  endings.distinct.erase(std::ranges::unique(endings.distinct).begin(), endings.distinct.end());
  if (endings.distinct.size() == 1) return nullptr;
  return std::make_shared<const Endings>(std::move(endings));
}

// When each rank begins, with the leads scaled as the call is. A longer lead than a few times the
// call's own time changes nothing.
std::vector<Time> starts_for(const Transfer& transfer, const Onset& onset, double share) {
  std::vector<Time> starts(transfer.recipe->plan->shape.ranks());
  if (onset.begun.empty()) return starts;
  const Time last = std::ranges::max(onset.begun);
  const Time longest = std::llround(4 * transfer.estimate());
  const Time span = std::min(last - std::ranges::min(onset.begun), longest);
  std::ranges::transform(onset.begun, starts.begin(), [&](Time begun) {
    return std::llround(share * static_cast<double>(span - std::min(last - begun, span)));
  });
  return starts;
}

// The payloads that cross one of the busiest pools. They set the pace of the whole call, long before
// the others are held back by them.
std::vector<Payload> pace_setters(const Transfer& transfer, FluidFabric& fabric) {
  constexpr double kAsBusy = 0.98;
  std::vector<ResourceId> busiest;
  for (const Load& load : transfer.footprint.loads) {
    if (load.amount >= kAsBusy * transfer.footprint.link_time * fabric.pool(fabric.pool_of(load)).capacity)
      busiest.push_back(load.resource);
  }
  std::vector<Payload> setters;
  for (const Payload& payload : transfer.payloads) {
    const Footprint own = fabric.footprint_of({&payload, 1}, transfer.chunk());
    if (std::ranges::any_of(own.loads, [&](const Load& load) {
          return std::ranges::binary_search(busiest, load.resource);
        }))
      setters.push_back(payload);
  }
  return setters;
}

double share_delivered(const Testbed& testbed, std::span<const Payload> payloads) {
  double delivered = 0;
  double total = 0;
  for (const Payload& payload : payloads) {
    delivered += static_cast<double>(testbed.delivered_by(payload.connection));
    total += static_cast<double>(payload.bytes + payload.framing);
  }
  return delivered / std::max(total, 1.0);
}

// By least squares, for values at equal steps.
double slope_of(std::span<const double> values) {
  const double middle = static_cast<double>(values.size() - 1) / 2;
  double products = 0;
  double squares = 0;
  for (std::size_t index = 0; index < values.size(); ++index) {
    const double offset = static_cast<double>(index) - middle;
    products += offset * values[index];
    squares += offset * offset;
  }
  return products / squares;
}

}  // namespace

// A large group gets more, so that each rank still sends for many round trips.
double SoloCosts::hops_allowed(const Transfer& transfer) const {
  constexpr double kRanks = 64;
  const double ranks = transfer.is_call() ? transfer.recipe->plan->shape.ranks() : 1;
  return trials_->options().hops * std::clamp(ranks / kRanks, 1.0, kRanks);
}

double SoloCosts::measure(const Transfer& transfer, const Onset& onset, Measurement& measurement) {
  measurement.uses_left = kForever;
  const double estimate = transfer.estimate();
  const double room = hops_allowed(transfer) / std::max(transfer.footprint.hops, 1.0);
  const double larger = room * 2 / 3;
  const double smaller = room / 3;
  if (room >= 2 && onset.rest != kForever) {
    measure_repeats(transfer, onset, measurement);
    return 1;
  }
  if (room >= 1 || (room >= 1.0 / 2 && smaller < least_share_of(transfer))) {
    const Timing whole = time_share(transfer, onset, 1);
    measurement.time = whole.time / estimate;
    measurement.fixed = std::min(measurement.time, transfer.latency() / estimate);
    measurement.endings = endings_of(whole.ends, whole.time);
    return 1;
  }
  if (transfer.is_call() &&
      (smaller < least_share_of(transfer) || cut_down(transfer, smaller).second == 1 ||
       cut_down(transfer, larger).second == 1))
    return measure_beginning(transfer, measurement);

  // The time is linear in the size, but no byte is quicker than the busiest link allows.
  const Timing one = time_share(transfer, onset, larger);
  const Timing other = time_share(transfer, onset, smaller);
  const double steepest = one.time / larger;
  const double slope = std::clamp((one.time - other.time) / (larger - smaller),
                                  std::min(transfer.footprint.link_time, steepest), steepest);
  measurement.time = (one.time + (slope * (1 - larger))) / estimate;
  measurement.fixed = (one.time - (slope * larger)) / estimate;
  measurement.endings = endings_of(one.ends, one.time);
  return room;
}

// A congestion control can take many calls to settle. So a call that goes on repeating is measured
// again with ever more repeats, until their mean is known well enough or a trial holds no more.
void SoloCosts::measure_repeats(const Transfer& transfer, const Onset& onset,
                                Measurement& measurement) {
  constexpr std::int64_t kGrowth = 4;
  constexpr std::int64_t kMostRepeats = 1024;
  constexpr double kSettlingTime = 2 * kMillisecond;
  const TrialOptions& options = trials_->options();
  const double estimate = transfer.estimate();
  const auto most = std::max(
      options.samples + 1,
      std::min(kMostRepeats,
               static_cast<std::int64_t>(hops_allowed(transfer) / (transfer.footprint.hops + 1))));
  const std::int64_t before = measurement.repeats;
  measurement.repeats = std::min(most, std::max(options.samples + 1, kGrowth * before));

  const std::vector<Time> starts = starts_for(transfer, onset, 1);
  const bool is_back_to_back = onset.begun.empty();
  const Time interval = is_back_to_back ? 0 : onset.rest + std::llround(estimate);
  const Timing timing = time_calls(transfer, *transfer.recipe, starts, measurement.repeats, interval);
  measurement.time = timing.time / estimate;
  measurement.fixed = std::min(measurement.time, transfer.latency() / estimate);
  measurement.endings = endings_of(timing.ends, timing.time);

  const double covered = static_cast<double>(measurement.repeats) *
                         std::max(timing.time, static_cast<double>(interval));
  if (measurement.repeats < most && (timing.error > options.tolerance || covered < kSettlingTime))
    measurement.uses_left = measurement.repeats - before;
}

// A call of many steps is all latency once it is cut down far. So it runs at its full size for a
// short time, and the rest is taken to go on at the pace that it has then reached.
double SoloCosts::measure_beginning(const Transfer& transfer, Measurement& measurement) {
  constexpr int kReadings = 48;
  constexpr int kWarmUp = kReadings / 3;
  constexpr double kLeastRoundTrips = 16;
  const Footprint& footprint = transfer.footprint;
  const double estimate = transfer.estimate();
  const auto launch = static_cast<double>(transfer.group.communicator().options().launch);
  const double window =
      std::max(hops_allowed(transfer) / footprint.hops * (estimate - transfer.latency()),
               kLeastRoundTrips * (footprint.delay + footprint.reply_delay));
  const std::vector<Payload> setters = pace_setters(transfer, fabric_);

  const std::unique_ptr<Testbed> testbed = trials_->frozen({.groups = {transfer.group}});
  for (Rank rank = 0; rank < transfer.recipe->plan->shape.ranks(); ++rank)
    testbed->call(0, rank, *transfer.recipe, 0);
  std::vector<double> of_setters;
  std::vector<double> of_all;
  for (int reading = 1; reading <= kReadings; ++reading) {
    testbed->advance(std::llround(launch + (window * reading / kReadings)));
    of_setters.push_back(share_delivered(*testbed, setters));
    of_all.push_back(share_delivered(*testbed, transfer.payloads));
  }
  trials_->count_bytes(*testbed);

  // Where peers are served in rounds, the busiest link may not have had its turn yet.
  const std::vector<double>& shares = of_setters.back() < of_all.back() / 4 ? of_all : of_setters;
  const double pace = slope_of(std::span(shares).subspan(kWarmUp)) * kReadings / window;
  // The bytes of a call that is still filling its pipeline say nothing of its pace.
  const double bandwidth = estimate - transfer.latency();
  const bool is_steady = pace > 0 && 1 / pace < 4 * estimate && shares.back() < 1;
  const double time =
      is_steady ? launch + window + ((1 - shares.back()) * std::max(1 / pace, bandwidth)) : estimate;
  measurement.time = time / estimate;
  measurement.fixed = std::min(transfer.latency(), time - bandwidth) / estimate;
  return of_all.back();
}

SoloCosts::Timing SoloCosts::time_share(const Transfer& transfer, const Onset& onset,
                                        double share) {
  if (!transfer.is_call()) return time_message(transfer, share);
  return time_calls(transfer, cut_down(transfer, share).first, starts_for(transfer, onset, share),
                    1, 0);
}

// The first of several calls, and the first quarter of many, only warm the connections up.
SoloCosts::Timing SoloCosts::time_calls(const Transfer& transfer, const Recipe& recipe,
                                        std::span<const Time> starts, std::int64_t repeats,
                                        Time interval) {
  const std::size_t ranks = starts.size();
  const std::unique_ptr<Testbed> testbed = trials_->frozen({.groups = {transfer.group}});
  for (std::int64_t repeat = 0; repeat < repeats; ++repeat) {
    for (Rank rank = 0; rank < ranks; ++rank)
      testbed->call(0, rank, recipe, starts[rank] + (repeat * interval));
  }
  std::vector<std::vector<Time>> ends(ranks);
  for (const Outcome& outcome : trials_->finish(*testbed, repeats * std::ssize(starts)))
    ends[outcome.rank].push_back(outcome.time);

  Timing timing{.ends = std::vector<double>(ranks)};
  const std::int64_t first = repeats == 1 ? 0 : std::max<std::int64_t>(1, repeats / 4);
  const auto count = static_cast<double>(repeats - first);
  double squares = 0;
  for (std::int64_t repeat = first; repeat < repeats; ++repeat) {
    Time last_start = 0;
    Time last_end = 0;
    for (Rank rank = 0; rank < ranks; ++rank) {
      last_start = std::max({last_start, starts[rank] + (repeat * interval),
                             repeat == 0 ? 0 : ends[rank][repeat - 1]});
      last_end = std::max(last_end, ends[rank][repeat]);
    }
    for (Rank rank = 0; rank < ranks; ++rank)
      timing.ends[rank] += static_cast<double>(ends[rank][repeat] - last_start) / count;
    const auto time = static_cast<double>(last_end - last_start);
    timing.time += time / count;
    squares += time * time / count;
  }
  timing.time = std::max(timing.time, 1.0);
  const double variance = std::max(0.0, squares - (timing.time * timing.time));
  timing.error = 2 * std::sqrt(variance / std::max(1.0, count - 1)) / timing.time;
  return timing;
}

SoloCosts::Timing SoloCosts::time_message(const Transfer& transfer, double share) {
  const Footprint& footprint = transfer.footprint;
  const Payload& payload = transfer.payloads.front();
  const std::unique_ptr<Testbed> testbed = trials_->frozen({.connections = {payload.connection}});
  testbed->send(testbed->add_stream(payload.connection),
                {.bytes = std::llround(share * static_cast<double>(payload.bytes + payload.framing))});
  const auto acknowledged = static_cast<double>(trials_->finish(*testbed, 1).back().time);
  return {std::max(share * footprint.link_time,
                   acknowledged - footprint.delay - footprint.reply_delay)};
}

}  // namespace netweave
