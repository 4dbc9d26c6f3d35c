#pragma once

#include "net/analysis/bisection.hpp"
#include "net/analysis/cost.hpp"
#include "net/analysis/distances.hpp"

namespace netweave {

// Of the network as built, without the servers' scale-up fabrics and before any fault.
struct FabricFacts {
  Inventory inventory;
  Distances distances;
  Bisection bisection;
  FabricCost cost;
};

}  // namespace netweave
