#include "net/graph_lanes.hpp"

#include <bit>

#include "core/format.hpp"

namespace netweave {
namespace {

std::string names_along(std::span<const LinkId> cycle, const Topology& network) {
  std::string names = network.name(network.links()[cycle.front()].src);
  for (const LinkId link : cycle) names += " -> " + network.name(network.links()[link].dst);
  return names;
}

}  // namespace

std::unique_ptr<GraphChannels> plan_graph_lanes(const FabricPlan& plan, const LiveRoutes& routes,
                                                TrafficFacts& traffic) {
  const Settings routing = plan.host_model().settings.section("routing");
  ClassMask lossless = 0;
  for (const SwitchModel* model : plan.switch_models()) {
    lossless |= model->flow_control.lossless & traffic.classes;
    model->settings.section("routing").if_unread(
        "lanes", "only switch.routing sets it, for lossless traffic on a graph or a topology file");
  }
  if (!plan.may_need_channels() || lossless == 0) return nullptr;

  const int classes = std::popcount(lossless);
  const int room = 1 + ((kTrafficClasses - std::popcount(traffic.classes)) / classes);
  const int most =
      routing.has("lanes") ? std::min(room, static_cast<int>(routing.integer("lanes"))) : room;
  auto channels =
      std::make_unique<GraphChannels>(plan.network(), plan.network_routes(), routes.stages(), most);
  traffic.channels = channels.get();
  traffic.classes_with_channels = lossless;
  if (channels->cycle().empty()) return channels;

  std::string remedy = "raise it";
  if (most == room) {
    remedy = classes > 1 ? "use fewer classes, as with transport.ack_class 'data', or flow_control "
                           "'none'"
                         : "use flow_control 'none', or a watchdog";
  }
  routing.warn(
      "lanes",
      fmt::format("with {} for each lossless class, the routes{} can deadlock in the cycle "
                  "{}; {}",
                  most, routes.ever_change() ? ", before or after a failure," : "",
                  names_along(channels->cycle(), plan.network()), remedy));
  return channels;
}

}  // namespace netweave
