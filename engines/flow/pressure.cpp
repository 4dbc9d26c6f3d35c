#include "engines/flow/pressure.hpp"

#include <algorithm>
#include <array>

namespace netweave {
namespace {

// Traffic comes in bursts, which collide well before a link is full.
constexpr auto kPressureLevels =
    std::to_array({0.5, 0.8, 1.15, 1.6, 2.3, 3.3, 4.7, 7.0, 11.0, 18.0, 35.0, 70.0});

int level_of(double load) {
  return static_cast<int>(std::ranges::upper_bound(kPressureLevels, load) -
                          kPressureLevels.begin());
}

// The load that is offered, or zero where nearly all of it is the strand's own.
double load_beside(const SharedLinks& links, PoolId pool, double own) {
  constexpr double kLeastOfOthers = 0.08;
  const double capacity = links.capacity(pool);
  const double offered = links.offered(pool);
  return offered - own < kLeastOfOthers * capacity ? 0 : offered / capacity;
}

}  // namespace

int pressure_in(const SharedLinks& links, PoolId pool) {
  return level_of(load_beside(links, pool, 0));
}

int pressure_at(const SharedLinks& links, PoolId pool, StrandId id, double amount) {
  return level_of(load_beside(links, pool, amount * links.rates().strand(id).cap));
}

Pressure pressure_on(const SharedLinks& links, StrandId id, double times) {
  const MaxMin::Strand& strand = links.rates().strand(id);
  double highest = 0;
  PoolId where = kNoId;
  for (const Load& load : strand.loads) {
    const PoolId pool = links.pool_of(load.resource);
    if (const double offered = load_beside(links, pool, load.amount * strand.scale * strand.cap);
        offered > highest) {
      highest = offered;
      where = pool;
    }
  }
  const int level = level_of(times * highest);
  return {level, level > 0 ? where : kNoId};
}

}  // namespace netweave
