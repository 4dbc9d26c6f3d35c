#include "net/routing/direct_routes.hpp"

namespace netweave {
namespace {

const SectionRegistration section{{
    .name = "routing",
    .help = "How a switch picks among routes.",
    .parameters = {{"hash", Type::section, "{}", "How it tells flows apart", "hash"},
                   {"lanes", Type::integer, "auto",
                    "The most virtual channels for a lossless class on a graph or a topology file; "
                    "auto is as many as fit, and 1 lets cyclic routes deadlock",
                    "1..8"}},
    .default_kind = "auto",
}};

RoutingScheme make_automatic(const Settings& settings, const Topology& topology,
                             const Routes& routes) {
  const auto* direct = dynamic_cast<const DirectRoutes*>(&routes);
  if (direct == nullptr) return routing_as("ecmp", settings, topology, routes);
  settings.note("kind", std::string(direct->usual_routing()));
  return routing_as(direct->usual_routing(), settings, topology, routes);
}

const Registration<RoutingMaker> automatic{
    {.category = "routing",
     .kind = "auto",
     .help = "What suits the topology: ecmp on a Clos or a file, dimension_order on a torus or "
             "HyperX, minimal on the dragonflies and pod_adaptive on fat_tree_pods."},
    make_automatic};

}  // namespace

RoutingScheme routing_as(std::string_view kind, const Settings& settings, const Topology& topology,
                         const Routes& routes) {
  Config config = settings.config();
  config.set("kind", Config::scalar(std::string(kind), config.where));
  return Settings(config, "routing").make<RoutingMaker>(topology, routes);
}

}  // namespace netweave
