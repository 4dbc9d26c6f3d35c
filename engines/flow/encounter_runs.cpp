// The part of Encounter that runs it, and compares the packets with the fluid.
#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <map>
#include <numeric>

#include "engines/flow/encounter.hpp"
#include "engines/flow/pressure.hpp"
#include "net/circuits/circuit_table.hpp"

namespace netweave {

std::int64_t Encounter::order_calls(const Part& part, Testbed& testbed, std::uint32_t actor) {
  const Recipe& recipe = part.recipe.value();
  for (std::int64_t repeat = 0; repeat < part.repeats; ++repeat) {
    for (Rank rank = 0; rank < recipe.plan->shape.ranks(); ++rank)
      testbed.call(actor, rank, recipe, part.start);
  }
  return part.repeats * recipe.plan->shape.ranks();
}

void Encounter::run_controls(Trials& trials, std::unordered_map<std::uint64_t, double>& controls) {
  for (Part& part : parts_) {
    if (!part.recipe) continue;
    const Transfer& transfer = *strands_[part.strand].transfer;
    const auto repeats = static_cast<double>(part.repeats);
    const double expected =
        repeats * transfer.latency + (part.times * (transfer.estimate - transfer.latency));
    const std::uint64_t key = combine(combine(transfer.kind, std::llround(std::log2(repeats))),
                                      std::llround(std::log2(part.times / repeats)));
    const auto [control, is_new] = controls.try_emplace(key);
    if (is_new) {
      const std::unique_ptr<Testbed> testbed = trials.frozen({.groups = {transfer.group}});
      const Time end = trials.finish(*testbed, order_calls(part, *testbed, 0)).back().time;
      control->second = static_cast<double>(end - part.start) / expected;
    }
    part.alone = control->second * expected;
  }
}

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
    endings += order_calls(part, *testbed, actor);
  }
  const std::vector<double> steady = steady_times(*testbed, actors);
  std::vector<Outcome> outcomes = testbed->take_outcomes();
  endings -= std::ranges::count_if(
      outcomes, [](const Outcome& each) { return each.kind != Outcome::Kind::delivered; });
  std::ranges::copy(trials.finish(*testbed, endings), std::back_inserter(outcomes));
  for (const Outcome& outcome : outcomes) {
    Part& part = *actors[outcome.actor];
    part.packet_end =
        static_cast<double>(outcome.time) - (part.recipe ? 0 : part.footprint.round_trip());
  }
  // The whole transfer pays only once for what is not steady.
  for (std::size_t actor = 0; actor < actors.size(); ++actor) {
    if (Part& part = *actors[actor]; steady[actor] > 0) {
      part.packet_end =
          std::lerp(static_cast<double>(part.start) + steady[actor], part.packet_end, part.share);
    }
  }
}

// A rotor's queues take several cycles to fill and to drain, which is much of a trial. So the pace
// is read over whole cycles in its middle.
std::vector<double> Encounter::steady_times(Testbed& testbed, std::span<Part* const> actors) const {
  std::vector<double> times(actors.size());
  const CircuitTable* circuits = fabric_.world().plan.topology().circuits();
  if (circuits == nullptr || circuits->period == 0) return times;
  const std::vector<Ending> endings = run_as_fluid(std::vector<double>(parts_.size(), 1));
  std::vector<std::uint32_t> cut;
  Period shared{0, kForever};
  for (std::uint32_t actor = 0; actor < actors.size(); ++actor) {
    const Part& part = *actors[actor];
    if (part.share >= 1) continue;
    cut.push_back(actor);
    shared = {std::max(shared.from, part.start),
              std::min<Time>(shared.until, std::llround(endings[&part - parts_.data()].time))};
  }
  const Time quarter = (shared.until - shared.from) / 4;
  if (cut.empty() || quarter < circuits->period) return times;
  const Time span = 2 * quarter / circuits->period * circuits->period;

  testbed.advance(shared.from + quarter);
  std::vector<Bytes> before(actors.size());
  for (const std::uint32_t actor : cut) before[actor] = testbed.delivered_by_stream(actor);
  testbed.advance(testbed.now() + span);
  for (const std::uint32_t actor : cut) {
    const Bytes after = testbed.delivered_by_stream(actor);
    const Bytes all = actors[actor]->burst.bytes;
    if (after == before[actor] || after >= all) continue;
    times[actor] = static_cast<double>(span) * static_cast<double>(all) /
                   static_cast<double>(after - before[actor]);
  }
  return times;
}

std::vector<Encounter::Ending> Encounter::run_as_fluid(std::span<const double> stretches) const {
  // A part that was only just pressed must still be so when its time alone is a little longer.
  constexpr double kLoadsInTrials = 1.15;
  constexpr double kEndless = std::numeric_limits<double>::infinity();
  // The pools are numbered anew, so that the cost does not depend on the size of the fabric.
  const auto classes = static_cast<std::uint32_t>(fabric_.classes().size());
  std::map<PoolId, PoolId> numbers;
  std::vector<Footprint> footprints;
  for (const Part& part : parts_) {
    Footprint& footprint = footprints.emplace_back(part.footprint);
    for (auto* loads : {&footprint.loads, &footprint.replies}) {
      for (Load& load : *loads) {
        const PoolId pool =
            numbers.try_emplace(fabric_.pool_of(load), numbers.size()).first->second;
        load.resource = (pool * classes) + (load.resource % classes);
      }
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
    for (; !waiting.empty() && static_cast<double>(parts_[waiting.back()].start) <= now;
         waiting.pop_back()) {
      const StrandId id = running.emplace_back(waiting.back());
      links.add(id, demand_of(footprints[id], parts_[id].alone, parts_[id].times),
                footprints[id].replies, footprints[id].voqs);
    }
    links.solve();
    double next = waiting.empty() ? kEndless : static_cast<double>(parts_[waiting.back()].start);
    for (const StrandId id : running) {
      is_pressed[id] = pressure_on(links, id, kLoadsInTrials).level > 0;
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
  constexpr double kMostStretch = 6;
  // A time alone is uncertain too, by about this share of what contention costs. So a part that was
  // pressed only briefly says little of that cost.
  constexpr double kNoiseOverLoss = 0.25;
  std::vector<double> stretches(parts_.size(), 1);
  std::vector<Ending> endings = run_as_fluid(stretches);
  std::vector<double> targets;
  std::vector<double> weights;
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    const auto [time, pressed] = endings[index];
    const double unpressed = time - static_cast<double>(parts_[index].start) - pressed;
    weights.push_back(pressed == 0 ? 0
                                   : 1 / (1 + std::pow(kNoiseOverLoss * unpressed / pressed, 2)));
    targets.push_back(time + (weights.back() * (parts_[index].packet_end - time)));
  }
  for (int turn = 0; turn < kTurns; ++turn) {
    for (std::size_t index = 0; index < parts_.size(); ++index) {
      const auto [time, pressed] = endings[index];
      if (pressed == 0 || parts_[index].is_short) continue;
      const double factor = 1 + ((targets[index] - time) / pressed);
      stretches[index] = std::clamp(stretches[index] * std::pow(std::clamp(factor, 0.5, 4.0), 0.75),
                                    kLeastStretch, kMostStretch);
    }
    endings = run_as_fluid(stretches);
  }

  // A call that streams stood in for gets their mean.
  std::map<StrandId, std::vector<std::size_t>> parts_of;
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    if (weights[index] > 0) parts_of[parts_[index].strand].push_back(index);
  }
  std::vector<Verdict> verdicts;
  for (const auto& [strand, indices] : parts_of) {
    Verdict& verdict = verdicts.emplace_back(Verdict{strand, {0, 0}, 0});
    const auto count = static_cast<double>(indices.size());
    for (const std::size_t index : indices) {
      verdict.loss.stretch += stretches[index] / count;
      verdict.weight += weights[index] * endings[index].pressed / count;
      if (parts_[index].is_short)
        verdict.loss.delay = parts_[index].packet_end - endings[index].time;
    }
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
    const double round_trip = part.is_short ? part.footprint.round_trip() : 0;
    const double before = static_cast<double>(part.start) - round_trip;
    times.as_packets += part.packet_end - before;
    times.as_fluid += endings[index].time + strands_[focus_].delay - before;
  }
  return times;
}

}  // namespace netweave
