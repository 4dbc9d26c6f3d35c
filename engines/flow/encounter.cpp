// The part of Encounter that chooses what runs.
#include "engines/flow/encounter.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "engines/flow/pressure.hpp"

namespace netweave {
namespace {

// Neighbours are taken in only while all can still run for so long.
constexpr double kUsefulWindow = 400 * kMicrosecond;

}  // namespace

Encounter::Encounter(const Strands& strands, FluidFabric& fabric, StrandId focus, PoolId pool,
                     double hops)
    : strands_(strands), fabric_(fabric), focus_(focus), hops_(hops) {
  std::vector<StrandId> users = users_of(pool);
  if (users.empty()) users.push_back(focus);
  const std::vector<StrandId> wider = with_neighbours(users);
  if (take_whole(wider) || (wider.size() > users.size() && take_whole(users))) return;
  take_streams(users, pool);
}

// A strand that a higher class starves still has to end in the trial.
double Encounter::rate_of(StrandId id) const {
  constexpr double kLongestWait = 100;
  return std::max(strands_.links().rates().rate(id), 1 / (kLongestWait * strands_[id].cost.time));
}

double Encounter::hop_rate_of(StrandId id) const {
  return rate_of(id) * strands_[id].transfer->footprint.hops;
}

// One that meets an outage would never end on a fabric that stays as it is.
std::vector<StrandId> Encounter::users_of(PoolId pool) const {
  std::vector<StrandId> users;
  strands_.links().for_each_user(pool, [&](const MaxMin::User& user) {
    if (!strands_[user.strand].transfer->meets_outage()) users.push_back(user.strand);
  });
  return users;
}

std::vector<StrandId> Encounter::with_neighbours(std::vector<StrandId> members) const {
  const SharedLinks& links = strands_.links();
  double hop_rate = 0;
  for (const StrandId id : members) hop_rate += hop_rate_of(id);
  std::set<StrandId> taken(members.begin(), members.end());
  for (std::size_t next = 0; next < members.size(); ++next) {
    const StrandId member = members[next];
    for (const Load& load : strands_[member].transfer->footprint.loads) {
      const PoolId pool = links.pool_of(load.resource);
      if (pressure_at(links, pool, member, load.amount) == 0) continue;
      for (const StrandId id : users_of(pool)) {
        if (!taken.insert(id).second) continue;
        hop_rate += hop_rate_of(id);
        if (hop_rate * std::min(kUsefulWindow, 1 / rate_of(focus_)) > hops_) return members;
        members.push_back(id);
      }
    }
  }
  return members;
}

// Each member begins as long ago as it really did, or else early enough to have warmed up, and runs
// until it really would end or the window does.
bool Encounter::take_whole(const std::vector<StrandId>& members) {
  constexpr double kMostRepeats = 24;
  constexpr double kMostExcess = 2.5;
  const Time now = strands_.now();
  double hop_rate = 0;
  double longest = 0;
  double longest_single = 0;
  int repeaters = 0;
  for (const StrandId id : members) {
    hop_rate += hop_rate_of(id);
    longest = std::max(longest, 1 / rate_of(id));
    repeaters += static_cast<int>(strands_[id].cost.is_back_to_back);
    if (!strands_[id].cost.is_back_to_back)
      longest_single = std::max(longest_single, 1 / rate_of(id));
  }
  // A call that repeats does so for as long as it has company.
  const double needed = repeaters > 1 ? std::max(longest_single, kMostRepeats * longest) : longest;
  const double window = std::max(
      std::min(hops_ / hop_rate, needed),
      std::min(needed, kLeastRoundTrips * strands_[focus_].transfer->footprint.round_trip()));
  const auto age_of = [&](StrandId id) {
    const Strand& strand = strands_[id];
    const bool fits =
        strand.transfer->footprint.hops * static_cast<double>(members.size()) <= hops_;
    const auto age = static_cast<double>(now - strand.started);
    return fits ? age : std::min(age, window / 3);
  };
  double oldest = 0;
  for (const StrandId id : members) oldest = std::max(oldest, age_of(id));

  parts_.clear();
  double hops = 0;
  for (const StrandId id : members) {
    const Strand& strand = strands_[id];
    const Transfer& transfer = *strand.transfer;
    const double start = oldest - age_of(id);
    const double done = strand.progress_at(now);
    const auto age = static_cast<double>(now - strand.started);
    const double left = 1 - done + (age > 0 ? done * age_of(id) / age : 0);
    const double in_window = (std::max(window - start, window / 3) * rate_of(id));
    const bool is_affordable =
        left * transfer.footprint.hops * static_cast<double>(members.size()) <= hops_;
    double share =
        std::max(is_affordable ? left : std::min(left, in_window), least_share_of(transfer));
    if (!transfer.is_call()) {
      if (strand.cost.is_back_to_back) share = std::max(share, in_window);
      add_stream(id, transfer.payloads.front(), share, std::llround(start));
      hops += share * transfer.footprint.hops;
      continue;
    }
    std::int64_t repeats = 1;
    if (strand.cost.is_back_to_back) {
      repeats = std::max<std::int64_t>(1, std::llround(in_window));
      share = std::max(std::min(1.0, in_window), least_share_of(transfer));
    }
    if (hops + (share * transfer.footprint.hops) > kMostExcess * hops_) return false;
    auto [recipe, cut] = cut_down(transfer, share);
    const double times = cut * static_cast<double>(repeats);
    hops += times * transfer.footprint.hops;
    if (hops > kMostExcess * hops_) return false;
    parts_.push_back({.strand = id,
                      .start = std::llround(start),
                      .recipe = std::move(recipe),
                      .repeats = repeats,
                      .footprint = transfer.footprint,
                      .times = times,
                      .alone = static_cast<double>(repeats) * strand.cost.time_of(cut)});
  }
  return true;
}

void Encounter::take_streams(const std::vector<StrandId>& users, PoolId pool) {
  parts_.clear();
  std::vector<std::pair<StrandId, Payload>> streams;
  double hop_rate = 0;
  for (const StrandId id : users) {
    const Transfer& transfer = *strands_[id].transfer;
    for (const Payload& payload : transfer.payloads) {
      if (fabric_.world().traffic.table().connections[payload.connection].is_of_tree()) continue;
      const Footprint own = fabric_.footprint_of({&payload, 1}, transfer.chunk());
      if (std::ranges::none_of(own.loads,
                               [&](const Load& load) { return fabric_.pool_of(load) == pool; }))
        continue;
      streams.emplace_back(id, payload);
      hop_rate += rate_of(id) * own.hops;
    }
  }
  const double window = std::max(
      hops_ / hop_rate, kLeastRoundTrips * strands_[focus_].transfer->footprint.round_trip());
  for (const auto& [id, payload] : streams) {
    const Strand& strand = strands_[id];
    const double in_window = window * rate_of(id);
    add_stream(id, payload, strand.cost.is_back_to_back ? in_window : std::min(1.0, in_window), 0);
  }
}

void Encounter::add_stream(StrandId id, const Payload& payload, double share, Time start) {
  constexpr Bytes kFewestChunks = 8;
  constexpr double kShortRoundTrips = 2;
  const Strand& strand = strands_[id];
  const Transfer& transfer = *strand.transfer;
  const auto whole = static_cast<double>(payload.framed());
  Part part{.strand = id,
            .start = start,
            .connection = payload.connection,
            .burst = {.start = start, .bytes = std::llround(share * whole)},
            .alone = strand.cost.time_of(share),
            .share = share};
  if (transfer.is_call()) {
    Burst& burst = part.burst;
    burst.bytes = std::max(burst.bytes, kFewestChunks);
    burst.chunk = std::min(transfer.chunk(), burst.bytes / kFewestChunks);
    burst.bytes -= burst.bytes % burst.chunk;
    burst.interval = std::llround(strand.cost.time * static_cast<double>(burst.chunk) / whole);
    const double room = static_cast<double>(transfer.recipe->plan->slots) *
                        static_cast<double>(transfer.chunk()) / static_cast<double>(burst.chunk);
    burst.window = std::llround(std::min(room, static_cast<double>(burst.bytes)));
  }
  const Payload sent{payload.connection, part.burst.bytes};
  part.footprint = fabric_.footprint_of({&sent, 1}, part.burst.chunk);
  if (transfer.is_call()) {
    const auto chunks = static_cast<double>(divide_up(part.burst.bytes, part.burst.chunk));
    part.alone = ((chunks - 1) * static_cast<double>(part.burst.interval)) +
                 (part.footprint.link_time / chunks);
  } else {
    part.is_short = strand.cost.time < kShortRoundTrips * part.footprint.round_trip();
  }
  part.alone = std::max({part.alone, part.footprint.link_time, 1.0});
  parts_.push_back(std::move(part));
}

}  // namespace netweave
