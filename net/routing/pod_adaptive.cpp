#include "net/routing/detours.hpp"

namespace netweave {
namespace {

class PodAdaptive final : public AdaptiveDetours {
 public:
  using AdaptiveDetours::AdaptiveDetours;

  PortId choose(const Packet& packet, std::span<const PortId> candidates, Time now) override {
    return detours().is_global(candidates.back()) ? AdaptiveDetours::choose(packet, candidates, now)
                                                  : hashed(packet, candidates);
  }

 private:
  std::optional<PortId> divert(const Packet& packet, PortId minimal, Time now) override {
    if (!detours().is_at_gateway()) return std::nullopt;
    return better_than(minimal, &Detours::by_own_link, packet, now);
  }
};

RoutingScheme make(const Settings& settings, const Topology& /*topology*/, const Routes& routes) {
  const GroupRoutes& groups = GroupRoutes::of(settings, routes);
  if (groups.shape().spines == 0 || !groups.every_gateway_reaches_every_group()) {
    settings.fail("kind",
                  "'pod_adaptive' needs spines that each have a link to every other group; try "
                  "'progressive'");
  }
  return adaptive_scheme<PodAdaptive>(settings, groups, Detours::Start::at_spine);
}

const Registration<RoutingMaker> registration{
    {.category = "routing",
     .kind = "pod_adaptive",
     .help =
         "Pods: ECMP inside a pod; a spine sends each data packet straight to its pod or by way "
         "of a third, as its queues suggest.",
     .parameters = PodAdaptive::Rule::keys()},
    make};

}  // namespace
}  // namespace netweave
