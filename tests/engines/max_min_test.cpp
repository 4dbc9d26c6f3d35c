#include "engines/flow/max_min.hpp"

#include <algorithm>
#include <deque>
#include <limits>
#include <map>

#include "core/random.hpp"
#include "engines/flow/shared_links.hpp"
#include "tests/support/catch.hpp"

namespace netweave::test {
namespace {

constexpr double kNoCap = 1e6;

// Keeps the loads, which a strand only points to.
class Demands {
 public:
  MaxMin::Strand on(std::vector<Load> loads, double cap = kNoCap, double size = 1) {
    return {.loads = loads_.emplace_back(std::move(loads)), .size = size, .cap = cap};
  }

 private:
  std::deque<std::vector<Load>> loads_;
};

MaxMin solver_with(const std::vector<double>& capacities, bool sets_aside = false) {
  MaxMin solver(capacities.size(), sets_aside);
  for (ResourceId id = 0; id < capacities.size(); ++id) solver.set_capacity(id, capacities[id]);
  return solver;
}

void check_rates(const MaxMin& solver, const std::vector<double>& rates) {
  for (StrandId id = 0; id < rates.size(); ++id) {
    INFO("strand " << id);
    CHECK(solver.rate(id) == Approx(rates[id]).margin(1e-9));
  }
}

using Present = std::map<StrandId, MaxMin::Strand>;

// The level at which each resource would be full, if the strands without a rate all rose.
std::vector<double> levels_when_full(const Present& strands, std::vector<double> left,
                                     const std::map<StrandId, double>& rates) {
  std::vector<double> slopes(left.size());
  for (const auto& [id, strand] : strands) {
    for (const auto& [resource, amount] : strand.loads) {
      if (rates.contains(id)) {
        left[resource] -= amount * strand.scale * rates.at(id);
      } else {
        slopes[resource] += amount * strand.scale / strand.size;
      }
    }
  }
  for (std::size_t resource = 0; resource < left.size(); ++resource)
    left[resource] = std::max(0.0, left[resource]) / std::max(slopes[resource], 1e-30);
  return left;
}

// Progressive filling from scratch: the strand that must stop first does, one at a time.
std::map<StrandId, double> filled(const Present& strands, const std::vector<double>& capacities) {
  std::map<StrandId, double> rates;
  while (rates.size() < strands.size()) {
    const std::vector<double> full = levels_when_full(strands, capacities, rates);
    std::pair<double, StrandId> first(std::numeric_limits<double>::infinity(), 0);
    for (const auto& [id, strand] : strands) {
      if (rates.contains(id)) continue;
      first = std::min(first, {strand.cap * strand.size, id});
      for (const Load& load : strand.loads) first = std::min(first, {full[load.resource], id});
    }
    rates[first.second] = first.first / strands.at(first.second).size;
  }
  return rates;
}

// A solver under random changes. Half of the seeds draw round numbers, so that levels tie.
class Churn {
 public:
  explicit Churn(std::uint64_t seed)
      : random_(seed, 0, "max-min"),
        is_round_(seed % 4 < 2),
        capacities_(1 + random_.below(12), 10),
        solver_(solver_with(capacities_, seed % 2 == 1)) {}

  void change() {
    constexpr std::uint32_t kMostStrands = 20;
    if (random_.chance(0.15)) {
      const ResourceId resource = random_.below(static_cast<std::uint32_t>(capacities_.size()));
      solver_.set_capacity(resource,
                           capacities_[resource] = random_.chance(0.1) ? 0 : 5 * number());
    } else if (const StrandId id = random_.below(kMostStrands); present_.erase(id) > 0) {
      solver_.remove(id);
    } else {
      solver_.add(id, present_[id] = new_strand());
      if (solver_.is_aside(id)) told_[id] = solver_.rate(id);
    }
  }

  // A caller learns of new rates only from what solve() returns.
  void solve_and_check() {
    for (const StrandId id : solver_.solve()) told_[id] = solver_.rate(id);
    for (const auto& [id, rate] : filled(present_, capacities_)) {
      INFO("strand " << id);
      REQUIRE(told_.at(id) == Approx(rate).epsilon(1e-3).margin(1e-4));
    }
  }

 private:
  double number() { return is_round_ ? 1 + random_.below(3) : 0.2 + (3 * random_.uniform()); }

  MaxMin::Strand new_strand() {
    std::vector<Load> loads;
    for (ResourceId resource = 0; resource < capacities_.size(); ++resource) {
      if (random_.chance(2 / (1 + static_cast<double>(capacities_.size()))))
        loads.push_back({resource, static_cast<float>(number())});
    }
    MaxMin::Strand strand = demands_.on(std::move(loads), random_.chance(0.5) ? number() : 100);
    strand.size = number();
    strand.scale = number();
    strand.fits = std::ranges::all_of(strand.loads, [&](const Load& load) {
      return load.amount * strand.scale * strand.cap <= capacities_[load.resource];
    });
    return strand;
  }

  Random random_;
  bool is_round_;
  std::vector<double> capacities_;
  MaxMin solver_;
  Demands demands_;
  Present present_;
  std::map<StrandId, double> told_;
};

}  // namespace

TEST_CASE("strands share a resource equally, or inversely to their sizes", "[max_min]") {
  Demands demands;
  MaxMin solver = solver_with({12});
  for (StrandId id = 0; id < 3; ++id) solver.add(id, demands.on({{0, 1}}));
  solver.solve();
  check_rates(solver, {4, 4, 4});
  solver.remove(2);
  solver.add(2, demands.on({{0, 1}}, kNoCap, 0.25));
  solver.solve();
  check_rates(solver, {2, 2, 8});
  CHECK(solver.used(0) == Approx(12));
}

TEST_CASE("a strand at its cap leaves the rest to the others", "[max_min]") {
  Demands demands;
  MaxMin solver = solver_with({12});
  solver.add(0, demands.on({{0, 1}}, 2));
  solver.add(1, demands.on({{0, 1}}));
  solver.add(2, demands.on({{0, 3}}));
  solver.solve();
  check_rates(solver, {2, 2.5, 2.5});
  CHECK(solver.bottleneck(0) == kNoId);
  CHECK(solver.bottleneck(1) == 0);
}

TEST_CASE("a change travels along a chain of bottlenecks", "[max_min]") {
  Demands demands;
  MaxMin solver = solver_with({2, 5, 9});
  solver.add(0, demands.on({{0, 1}}));
  solver.add(1, demands.on({{0, 1}, {1, 1}}));
  solver.add(2, demands.on({{1, 1}, {2, 1}}));
  solver.add(3, demands.on({{2, 1}}));
  solver.solve();
  check_rates(solver, {1, 1, 4, 5});
  solver.set_capacity(0, 4);
  solver.solve();
  check_rates(solver, {2, 2, 3, 6});
  solver.set_capacity(0, 0);
  solver.solve();
  check_rates(solver, {0, 0, 4.5, 4.5});
  CHECK_FALSE(solver.has_changes());
}

TEST_CASE("a strand is set aside until another comes to its resource", "[max_min]") {
  Demands demands;
  MaxMin solver = solver_with({10}, true);
  MaxMin::Strand strand = demands.on({{0, 1}}, 8);
  strand.fits = true;
  solver.add(0, strand);
  CHECK(solver.is_aside(0));
  CHECK_FALSE(solver.has_changes());
  check_rates(solver, {8});
  solver.add(1, strand);
  solver.solve();
  check_rates(solver, {5, 5});
}

TEST_CASE("weighted classes share a pool by class, and hand on what they cannot use", "[max_min]") {
  const SchedulingPolicy policy{.weights = {3, 1, 1, 1, 1, 1, 1, 1}};
  Demands demands;
  SharedLinks links(2, {0, 1});
  links.set_pool(0, 12, policy);
  links.set_pool(1, 100, policy);
  links.add(0, demands.on({{0, 1}, {2, 1}}));
  for (StrandId id = 1; id < 4; ++id) links.add(id, demands.on({{1, 1}}));
  links.solve();
  check_rates(links.rates(), {9, 1, 1, 1});
  links.set_pool(1, 3, policy);
  links.solve();
  check_rates(links.rates(), {3, 3, 3, 3});
  links.set_pool(1, 100, policy);
  links.solve();
  check_rates(links.rates(), {9, 1, 1, 1});
  links.remove(0);
  links.solve();
  CHECK(links.rates().rate(1) == Approx(4));
}

TEST_CASE("strict classes are served first, the highest foremost", "[max_min]") {
  const SchedulingPolicy policy{.strict = static_cast<ClassMask>(class_bit(2) | class_bit(5))};
  Demands demands;
  SharedLinks links(1, {0, 2, 5});
  links.set_pool(0, 10, policy);
  links.add(0, demands.on({{0, 1}}));
  links.add(1, demands.on({{1, 1}}, 6));
  links.solve();
  check_rates(links.rates(), {4, 6});
  links.add(2, demands.on({{2, 1}}, 7));
  links.solve();
  check_rates(links.rates(), {0, 3, 7});
  links.remove(2);
  links.solve();
  check_rates(links.rates(), {4, 6});
}

TEST_CASE("after any changes the rates are those of filling from scratch", "[property][max_min]") {
  constexpr std::uint64_t kSeeds = 40;
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    Churn churn(seed);
    for (std::uint64_t step = 0; step < 60; ++step) {
      INFO("seed " << seed << ", step " << step);
      for (std::uint64_t changes = 0; changes <= (seed + step) % 4; ++changes) churn.change();
      churn.solve_and_check();
    }
  }
}

}  // namespace netweave::test
