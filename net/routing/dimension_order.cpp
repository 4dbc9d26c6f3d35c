// Dally and Seitz, "Deadlock-Free Message Routing in Multiprocessor Interconnection Networks",
// 1987.
#include <algorithm>

#include "net/circuits/circuit_routes.hpp"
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

// A router's circuits have its last ports, so the dimensions of its candidates do not ascend.
class DimensionOrderInSlices final : public RoutingPolicy {
 public:
  DimensionOrderInSlices(const FlowHash& hash, const SliceRoutes& slices, NodeId id)
      : hash_(hash), slices_(slices), id_(id) {}

  PortId choose(const Packet& packet, std::span<const PortId> candidates, Time /*now*/) override {
    const auto dimension = [this](PortId port) { return slices_.dimension_of(id_, port); };
    const unsigned first = dimension(std::ranges::min(candidates, {}, dimension));
    auto skipped = hash_(packet) % std::ranges::count(candidates, first, dimension);
    return *std::ranges::find_if(
        candidates, [&](PortId port) { return dimension(port) == first && skipped-- == 0; });
  }

 private:
  FlowHash hash_;
  const SliceRoutes& slices_;
  NodeId id_;
};

RoutingScheme make(const Settings& settings, const Topology& /*topology*/, const Routes& routes) {
  if (const auto* slices = dynamic_cast<const SliceRoutes*>(&routes)) {
    return {.create =
                [slices, hash = FlowHash(settings.section("hash"))](const SwitchView& view) {
                  return std::make_unique<DimensionOrderInSlices>(hash.at(view), *slices, view.id);
                },
            .channels = Channels{2, 2, true}};
  }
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
