#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "engines/flow/route_tracer.hpp"
#include "engines/flow/shared_links.hpp"

namespace netweave {

// Pools the links that every connection loads alike, such as a leaf's uplinks under spraying. A
// sprayed route then takes one pool a hop, where it may take thousands of links.
class LinkPools {
 public:
  // `tracer` must outlive it.
  LinkPools(const World& world, RouteTracer& tracer);

  [[nodiscard]] PoolId pool_of(LinkId link) const { return pool_of_[link]; }

  template <class Visit>
  void for_each_link(PoolId pool, Visit visit) const {
    for (LinkId link = pool; link != kNoId; link = next_in_pool_[link]) visit(link);
  }

  // Visits each pool of a layer, with the share of the layer's packets that it takes.
  template <class Visit>
  void for_each_pool(LayerId layer, Visit visit) {
    if (tracer_.is_one_link(layer)) {
      visit(pool_of_[layer], 1.0);
      return;
    }
    for (const auto& [pool, share] : pools_of(layer)) visit(pool, share);
  }

 private:
  std::span<const RouteTracer::Share> pools_of(LayerId layer);

  RouteTracer& tracer_;
  std::vector<PoolId> pool_of_;
  std::vector<LinkId> next_in_pool_;
  std::unordered_map<LayerId, std::vector<RouteTracer::Share>> pools_of_;
};

}  // namespace netweave
