#include "engines/flow/trials.hpp"

#include <algorithm>

namespace netweave {

double Trials::draw_on_reserve(double wanted) {
  constexpr double kTrialsInOne = 8;
  constexpr double kTrialsInAll = 32;
  const double hops =
      std::min({wanted, kTrialsInOne * options_.hops, (kTrialsInAll * options_.hops) - drawn_});
  drawn_ += hops;
  return hops;
}

std::unique_ptr<Testbed> Trials::frozen(const Testbed::Traffic& traffic) {
  const World& world = fabric_.world();
  return std::make_unique<Testbed>(
      world, traffic,
      Testbed::Conditions{fabric_.states().frozen(), world.fabric.shared_routes(),
                          combine(world.traffic.table().seed, count_++)});
}

std::unique_ptr<Testbed> Trials::live(const Testbed::Traffic& traffic, Time now) {
  const World& world = fabric_.world();
  const auto routes = std::make_shared<LiveRoutes>(world.fabric.live_routes().rewound());
  if (routes->ever_change()) routes->advance(now);
  auto testbed = std::make_unique<Testbed>(
      world, traffic,
      Testbed::Conditions{world.faults, routes, combine(world.traffic.table().seed, count_++)});
  testbed->advance(now);
  return testbed;
}

std::optional<Trials::Finish> Trials::try_to_advance(Testbed& testbed, std::int64_t endings) const {
  const World& world = fabric_.world();
  // Only a testbed with routes of its own may advance them.
  LiveRoutes& routes = testbed.fabric().live_routes();
  const bool is_live = &routes != &world.fabric.live_routes();
  const Time last_change =
      is_live ? std::max(fabric_.states().last_change(), world.traffic.table().trees.last_rebuild())
              : 0;
  Finish finish;
  Bytes delivered = 0;
  Time last_progress = testbed.now();
  for (Time step = 20 * kMicrosecond; endings > 0; step += step / 8) {
    const Time stalls_at =
        world.stall_horizon + std::max({last_progress, last_change, testbed.last_order(),
                                        is_live ? routes.last_change() : 0});
    if (testbed.next_event() >= kForever || testbed.now() > stalls_at) break;
    finish.has_outwaited_a_stall |= testbed.next_event() > stalls_at;
    const Time change = is_live ? routes.next_change() : kForever;
    testbed.advance(std::min(change, testbed.next_event() + step));
    if (testbed.now() == change) routes.advance(change);
    for (const Outcome& outcome : testbed.take_outcomes()) {
      finish.outcomes.push_back(outcome);
      endings -= static_cast<int>(outcome.kind != Outcome::Kind::delivered);
    }
    if (const Bytes now = testbed.delivered(); std::exchange(delivered, now) != now)
      last_progress = testbed.now();
  }
  if (endings > 0) return std::nullopt;
  return finish;
}

std::vector<Outcome> Trials::finish(Testbed& testbed, std::int64_t endings) {
  std::vector<Outcome> outcomes = advance(testbed, endings);
  count_cost(testbed);
  return outcomes;
}

std::vector<Outcome> Trials::advance(Testbed& testbed, std::int64_t endings) {
  if (auto finish = try_to_advance(testbed, endings)) return std::move(finish->outcomes);
  count_cost(testbed);
  ++failures_;
  throw TrialFailed(fabric_.world().scenario.describe(
      "engine", testbed.has_failed()
                    ? "the flow engine cannot model flows that give up, as one did in a short "
                      "packet run of this traffic; use engine: packet"
                    : "the flow engine cannot model a deadlock or a stall, in which a short packet "
                      "run of this traffic ended; use engine: packet"));
}

void Trials::count_cost(const Testbed& testbed) {
  bytes_ += testbed.delivered();
  hops_ += hops_of(testbed);
}

double hops_of(const Testbed& testbed) {
  constexpr std::int64_t kHopsLikeAPort = 4;
  double hops = 0;
  for (const auto& device : testbed.fabric().devices()) {
    if (device)
      hops +=
          static_cast<double>(device->data_hops() + (kHopsLikeAPort * std::ssize(device->ports())));
  }
  return hops;
}

double least_share_of(const Transfer& transfer) {
  if (!transfer.is_call()) return 0;
  // Sums arrive in waves of whole chunks, which a smaller call keeps.
  const double fixed =
      transfer.recipe->plan->trees.empty() ? transfer.recipe->terms.chain : 2 * transfer.latency;
  return std::min(1.0, fixed / (transfer.estimate - transfer.latency));
}

std::pair<Recipe, double> cut_down(const Transfer& transfer, double share) {
  constexpr double kAsGoodAsWhole = 0.97;
  if (share < kAsGoodAsWhole) {
    if (auto smaller = transfer.group.library->resized(transfer.group.id, *transfer.recipe, share))
      return {std::move(*smaller), share};
  }
  return {*transfer.recipe, 1};
}

}  // namespace netweave
