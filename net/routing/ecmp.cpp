#include "net/routing/direct_routes.hpp"
#include "net/routing/flow_hash.hpp"

namespace netweave {
namespace {

class Ecmp final : public RoutingPolicy {
 public:
  explicit Ecmp(const FlowHash& hash) : hash_(hash) {}

  PortId choose(const Packet& packet, std::span<const PortId> candidates, Time /*now*/) override {
    return candidates[hash_(packet) % static_cast<std::uint32_t>(candidates.size())];
  }

 private:
  FlowHash hash_;
};

RoutingScheme make(const Settings& settings, const Topology& /*topology*/,
                   const Routes& /*routes*/) {
  return {.create = [hash = FlowHash(settings.section("hash"))](const SwitchView& view) {
    return std::make_unique<Ecmp>(hash.at(view));
  }};
}

RoutingScheme make_automatic(const Settings& settings, const Topology& topology,
                             const Routes& routes) {
  const auto* direct = dynamic_cast<const DirectRoutes*>(&routes);
  if (direct == nullptr) return make(settings, topology, routes);
  settings.note("kind", std::string(direct->usual_routing()));
  return routing_as(direct->usual_routing(), settings, topology, routes);
}

const Registration<RoutingMaker> ecmp{
    {.category = "routing", .kind = "ecmp", .help = "By a hash of the header."}, make};

const Registration<RoutingMaker> minimal{
    {.category = "routing",
     .kind = "minimal",
     .help = "ECMP by its name on the dragonflies, whose minimal routes cross one global link."},
    make};

const Registration<RoutingMaker> automatic{
    {.category = "routing",
     .kind = "auto",
     .help = "What suits the topology: ecmp on a Clos or a file, dimension_order on a torus or "
             "HyperX, minimal on the dragonflies and pod_adaptive on fat_tree_pods."},
    make_automatic};

}  // namespace
}  // namespace netweave
