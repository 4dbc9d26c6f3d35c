#include "engines/flow/pressure.hpp"

#include <algorithm>
#include <array>

namespace netweave {

// Traffic comes in bursts, which collide well before a link is full.
int pressure_at(const SharedLinks& links, PoolId pool, StrandId id, double amount) {
  constexpr double kLeastOfOthers = 0.08;
  constexpr auto kLevels = std::to_array({0.5, 0.8, 1.15, 1.6, 2.3, 3.3, 4.7, 7.0, 11.0, 18.0, 35.0, 70.0});
  const double capacity = links.capacity(pool);
  const double offered = links.offered(pool);
  if (offered - (amount * links.rates().strand(id).cap) < kLeastOfOthers * capacity) return 0;
  return static_cast<int>(std::ranges::upper_bound(kLevels, offered / capacity) - kLevels.begin());
}

Pressure pressure_on(const SharedLinks& links, StrandId id) {
  const MaxMin::Strand& strand = links.rates().strand(id);
  Pressure most;
  for (const Load& load : strand.loads) {
    const PoolId pool = links.pool_of(load.resource);
    if (const int level = pressure_at(links, pool, id, load.amount * strand.scale);
        level > most.level)
      most = {level, pool};
  }
  return most;
}

}  // namespace netweave
