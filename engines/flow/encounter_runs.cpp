// The part of Encounter that runs it, and compares the packets with the fluid.
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "engines/flow/encounter.hpp"
#include "engines/flow/pressure.hpp"

namespace netweave {

void Encounter::run_as_packets(Trials& trials) {
  if (parts_.empty()) return;
  Testbed::Traffic traffic;
  std::vector<Part*> actors;
  for (Part& part : parts_) {
    if (!part.recipe) continue;
    traffic.groups.push_back(strands_[part.strand].transfer->group);
    actors.push_back(&part);
  }
  for (Part& part : parts_) {
    if (part.recipe) continue;
    traffic.connections.push_back(part.connection);
    actors.push_back(&part);
  }
  const std::unique_ptr<Testbed> testbed = trials.frozen(traffic);
  std::int64_t endings = 0;
  for (std::uint32_t actor = 0; actor < actors.size(); ++actor) {
    const Part& part = *actors[actor];
    if (!part.recipe) {
      testbed->send(testbed->add_stream(part.connection), part.burst);
      endings += std::max<std::int64_t>(1, divide_up(part.burst.bytes, part.burst.chunk));
      continue;
    }
    for (std::int64_t repeat = 0; repeat < part.repeats; ++repeat) {
      for (Rank rank = 0; rank < part.recipe->plan->shape.ranks(); ++rank, ++endings)
        testbed->call(actor, rank, *part.recipe, part.start);
    }
  }
  for (const Outcome& outcome : trials.finish(*testbed, endings)) {
    Part& part = *actors[outcome.actor];
    part.packet_end = static_cast<double>(outcome.time) -
                      (part.recipe ? 0 : part.footprint.delay + part.footprint.reply_delay);
  }
}

std::vector<Encounter::Ending> Encounter::run_as_fluid(std::span<const double> stretches) const {
  constexpr double kEndless = std::numeric_limits<double>::infinity();
  // The pools are numbered anew, so that the cost does not depend on the size of the fabric.
  const auto classes = static_cast<std::uint32_t>(fabric_.classes().size());
  std::map<PoolId, PoolId> numbers;
  std::vector<Footprint> footprints;
  for (const Part& part : parts_) {
    for (Load& load : footprints.emplace_back(part.footprint).loads) {
      const PoolId pool = numbers.try_emplace(fabric_.pool_of(load), numbers.size()).first->second;
      load.resource = (pool * classes) + (load.resource % classes);
    }
  }
  SharedLinks links(numbers.size(), fabric_.classes());
  for (const auto& [pool, number] : numbers)
    links.set_pool(number, fabric_.pool(pool).capacity, fabric_.policy_at(pool));

  std::vector<Ending> endings(parts_.size());
  std::vector<double> left(parts_.size(), 1);
  std::vector<double> speeds(parts_.size());
  std::vector<bool> is_pressed(parts_.size());
  std::vector<StrandId> waiting(parts_.size());
  std::iota(waiting.begin(), waiting.end(), StrandId{0});
  std::ranges::stable_sort(waiting, std::greater{}, [&](StrandId id) { return parts_[id].start; });
  std::vector<StrandId> running;
  for (double now = 0; !waiting.empty() || !running.empty();) {
    for (; !waiting.empty() && static_cast<double>(parts_[waiting.back()].start) <= now; waiting.pop_back()) {
      const StrandId id = running.emplace_back(waiting.back());
      links.add(id, demand_of(footprints[id], parts_[id].alone, parts_[id].times));
    }
    links.solve();
    double next = waiting.empty() ? kEndless : static_cast<double>(parts_[waiting.back()].start);
    for (const StrandId id : running) {
      is_pressed[id] = pressure_on(links, id).level > 0;
      speeds[id] = std::min(links.rates().rate(id) / (is_pressed[id] ? stretches[id] : 1),
                            1 / parts_[id].alone);
      next = std::min(next, now + std::ceil(left[id] / speeds[id]));
    }
    std::erase_if(running, [&](StrandId id) {
      if (is_pressed[id]) endings[id].pressed += next - now;
      left[id] -= speeds[id] * (next - now);
      if (left[id] > speeds[id]) return false;
      endings[id].time = next;
      links.remove(id);
      return true;
    });
    now = next;
  }
  return endings;
}

// One part's stretch prolongs the pressure on the others, so all are corrected together, in turns.
std::vector<Encounter::Verdict> Encounter::fit() const {
  constexpr int kTurns = 8;
  constexpr double kLeastStretch = 0.4;
  constexpr double kMostStretch = 16;
  std::vector<double> stretches(parts_.size(), 1);
  std::vector<Ending> endings = run_as_fluid(stretches);
  for (int turn = 0; turn < kTurns; ++turn) {
    for (std::size_t index = 0; index < parts_.size(); ++index) {
      const auto [time, pressed] = endings[index];
      if (pressed == 0 || parts_[index].is_short) continue;
      const double factor = 1 + ((parts_[index].packet_end - time) / pressed);
      stretches[index] = std::clamp(stretches[index] * std::pow(std::clamp(factor, 0.5, 4.0), 0.75),
                                    kLeastStretch, kMostStretch);
    }
    endings = run_as_fluid(stretches);
  }

  std::map<StrandId, std::pair<Loss, double>> sums;
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    const Part& part = parts_[index];
    if (endings[index].pressed == 0) continue;
    auto& [sum, count] = sums.try_emplace(part.strand, Loss{0, 0}, 0).first->second;
    sum.stretch += stretches[index];
    if (part.is_short) sum.delay += std::max(0.0, part.packet_end - endings[index].time);
    ++count;
  }
  std::vector<Verdict> verdicts;
  verdicts.reserve(sums.size());
  for (const auto& [strand, entry] : sums) {
    const auto& [sum, count] = entry;
    verdicts.push_back({strand, {sum.stretch / count, sum.delay / count}});
  }
  return verdicts;
}

Encounter::Times Encounter::compare() const {
  std::vector<double> stretches;
  stretches.reserve(parts_.size());
  for (const Part& part : parts_) stretches.push_back(strands_[part.strand].stretch);
  const std::vector<Ending> endings = run_as_fluid(stretches);
  Times times;
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    const Part& part = parts_[index];
    if (part.strand != focus_) continue;
    const double round_trip = part.is_short ? part.footprint.delay + part.footprint.reply_delay : 0;
    const double before = static_cast<double>(part.start) - round_trip;
    times.as_packets += part.packet_end - before;
    times.as_fluid += endings[index].time + strands_[focus_].delay - before;
  }
  return times;
}

}  // namespace netweave
