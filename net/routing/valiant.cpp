// Valiant's routing by way of a random group, as in Kim, Dally, Scott and Abts, "Technology-Driven,
// Highly-Scalable Dragonfly Topology", ISCA 2008.
#include "net/routing/detours.hpp"

namespace netweave {
namespace {

class Valiant final : public RoutingPolicy {
 public:
  Valiant(const FlowHash& hash, const Detours& detours) : hash_(hash), detours_(detours) {}

  PortId choose(const Packet& packet, std::span<const PortId> candidates, Time /*now*/) override {
    return packet.kind == PacketKind::data ? detours_.any_of(candidates)
                                           : hash_.pick(packet, candidates);
  }

  PortId steer(Packet& packet, std::span<const PortId> candidates, Time now) override {
    if ((packet.switches == 0 || packet.seeks_detour) && detours_.are_open_to(packet)) {
      const std::optional<PortId> detour =
          packet.seeks_detour ? detours_.onward(packet) : detours_.to_any_group(packet);
      if (detour) return detours_.take(packet, *detour);
    }
    packet.seeks_detour = false;
    return RoutingPolicy::steer(packet, candidates, now);
  }

 private:
  FlowHash hash_;
  Detours detours_;
};

RoutingScheme make(const Settings& settings, const Topology& /*topology*/, const Routes& routes) {
  const GroupRoutes& groups = GroupRoutes::of(settings, routes);
  RoutingScheme scheme = Detours::scheme(groups, Detours::Start::at_source);
  scheme.create = [&groups, hash = FlowHash(settings.section("hash"))](const SwitchView& view) {
    return std::make_unique<Valiant>(hash.at(view), Detours(groups, view));
  };
  return scheme;
}

const Registration<RoutingMaker> registration{
    {.category = "routing",
     .kind = "valiant",
     .help = "Dragonflies: each data packet for another group goes by way of a random third."},
    make};

}  // namespace
}  // namespace netweave
