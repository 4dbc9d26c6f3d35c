#pragma once

#include "engines/flow/shared_links.hpp"

namespace netweave {

// How hard other traffic presses on a strand, at the pool where it does most.
struct Pressure {
  int level = 0;  // zero for none; it grows with the load that is offered
  PoolId pool = kNoId;
};

// The level that the pool has for a strand that adds nothing to it.
int pressure_in(const SharedLinks& links, PoolId pool);
// `amount` is what a unit of the strand's rate takes from the pool.
int pressure_at(const SharedLinks& links, PoolId pool, StrandId id, double amount);
// `times` multiplies all loads.
Pressure pressure_on(const SharedLinks& links, StrandId id, double times = 1);

}  // namespace netweave
