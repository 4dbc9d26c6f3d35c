// UGAL with local knowledge, as in Kim, Dally, Scott and Abts, "Technology-Driven, Highly-Scalable
// Dragonfly Topology", ISCA 2008.
#include "net/routing/detours.hpp"

namespace netweave {
namespace {

class Ugal final : public AdaptiveDetours {
 public:
  using AdaptiveDetours::AdaptiveDetours;

 private:
  std::optional<PortId> divert(const Packet& packet, PortId minimal, Time now) override {
    if (packet.switches > 0) return std::nullopt;
    return better_than(minimal, &Detours::to_any_group, packet, now);
  }
};

RoutingScheme make(const Settings& settings, const Topology& /*topology*/, const Routes& routes) {
  return adaptive_scheme<Ugal>(settings, GroupRoutes::of(settings, routes),
                               Detours::Start::at_source);
}

const Registration<RoutingMaker> registration{
    {.category = "routing",
     .kind = "ugal",
     .help = "Dragonflies: a data packet's first router sends it by a minimal route or by way of a "
             "third group, as its own queues suggest.",
     .parameters = Ugal::Rule::keys()},
    make};

}  // namespace
}  // namespace netweave
