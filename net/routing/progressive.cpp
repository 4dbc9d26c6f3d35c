// Progressive adaptive routing: Jiang, Kim and Dally, "Indirect Adaptive Routing on Large Scale
// Interconnection Networks", ISCA 2009.
#include "net/routing/detours.hpp"

namespace netweave {
namespace {

class Progressive final : public AdaptiveDetours {
 public:
  Progressive(const Rule& rule, const GroupRoutes& groups, const SwitchView& view)
      : AdaptiveDetours(rule, groups, view),
        is_spine_(groups.shape().spines != 0 && groups.is_gateway(view.id)) {}

 private:
  std::optional<PortId> divert(const Packet& packet, PortId minimal, Time now) override {
    if (packet.switches > 1) return std::nullopt;
    // Another spine is two links away, so a spine tries its own global links first.
    if (is_spine_) {
      if (const auto own = better_than(minimal, &Detours::by_own_link, packet, now)) return own;
    }
    return better_than(minimal, &Detours::to_any_group, packet, now);
  }

  bool is_spine_;
};

RoutingScheme make(const Settings& settings, const Topology& /*topology*/, const Routes& routes) {
  return adaptive_scheme<Progressive>(settings, GroupRoutes::of(settings, routes),
                                      Detours::Start::also_at_second_router);
}

const Registration<RoutingMaker> registration{
    {.category = "routing",
     .kind = "progressive",
     .help = "Dragonflies: as ugal, but the router with the minimal global link, which sees that "
             "link's queue, decides again.",
     .parameters = Progressive::Rule::keys()},
    make};

}  // namespace
}  // namespace netweave
