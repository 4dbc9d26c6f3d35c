// Dally and Seitz, "Deadlock-Free Message Routing in Multiprocessor Interconnection Networks",
// 1987.
#include <algorithm>

#include "net/routing/flow_hash.hpp"
#include "net/routing/grid_routes.hpp"

namespace netweave {
namespace {

class DimensionOrder final : public RoutingPolicy {
 public:
  DimensionOrder(const FlowHash& hash, const GridRoutes& grid) : hash_(hash), grid_(grid) {}

  // Candidates ascend, and so do their dimensions. The hash picks among parallel links, and between
  // the two ways to the far side of a ring.
  PortId choose(const Packet& packet, std::span<const PortId> candidates, Time /*now*/) override {
    const unsigned first = grid_.dimension_of(candidates.front());
    const auto count = std::ranges::count_if(
        candidates, [&](PortId port) { return grid_.dimension_of(port) == first; });
    return candidates[count == 1 ? 0 : hash_(packet) % count];
  }

 private:
  FlowHash hash_;
  const GridRoutes& grid_;
};

RoutingScheme make(const Settings& settings, const Topology& /*topology*/, const Routes& routes) {
  const auto* grid = dynamic_cast<const GridRoutes*>(&routes);
  if (grid == nullptr) {
    settings.fail("kind", "'dimension_order' needs the topology torus or hyperx; try 'auto'");
  }
  const int channels = grid->has_ring() ? 2 : 1;
  return {.create =
              [grid, hash = FlowHash(settings.section("hash"))](const SwitchView& view) {
                return std::make_unique<DimensionOrder>(hash.at(view), *grid);
              },
          .channels = Channels{channels, channels, true}};
}

const Registration<RoutingMaker> registration{
    {.category = "routing",
     .kind = "dimension_order",
     .help = "Torus and HyperX: the shortest way in each dimension, from the first to the last."},
    make};

}  // namespace
}  // namespace netweave
