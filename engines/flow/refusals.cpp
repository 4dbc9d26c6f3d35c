#include "engines/flow/refusals.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/format.hpp"
#include "engines/flow/route_tracer.hpp"
#include "net/switch/ingress_queues.hpp"

namespace netweave {
namespace {

// Which layers of links wait for which, under flow control.
class Dependencies {
 public:
  explicit Dependencies(const RouteTracer& tracer) : tracer_(tracer) {}

  // Each pair of layers is a node of the graph between their links, so that it needs no edge for
  // each pair of links.
  void add(const RouteTracer::Route& route, const Topology& topology) {
    for (std::size_t hop = 1; hop < route.layers.size(); ++hop) {
      const std::pair pair(route.layers[hop - 1].id, route.layers[hop].id);
      if (!pairs_.insert(pair).second) continue;
      std::map<NodeId, std::uint32_t> joints;
      const auto joint_at = [&](NodeId node) {
        const auto [entry, is_new] =
            joints.try_emplace(node, topology.links().size() + joint_count_);
        joint_count_ += static_cast<int>(is_new);
        return entry->second;
      };
      for (const LinkId link : links_of(pair.first)) {
        if (const NodeId node = topology.links()[link].dst; !topology.is_host(node))
          edges_.emplace_back(link, joint_at(node));
      }
      for (const LinkId link : links_of(pair.second))
        edges_.emplace_back(joint_at(topology.links()[link].src), link);
    }
  }

  // Takes away what nothing waits for, until only cycles and what they wait for are left.
  [[nodiscard]] bool has_cycle(const Topology& topology) {
    std::ranges::sort(edges_);
    std::vector<std::uint32_t> waiters(topology.links().size() + joint_count_);
    for (const auto& [from, to] : edges_) ++waiters[to];
    std::vector<std::uint32_t> free;
    for (std::uint32_t node = 0; node < waiters.size(); ++node) {
      if (waiters[node] == 0) free.push_back(node);
    }
    for (std::size_t next = 0; next < free.size(); ++next) {
      for (const auto& [from, to] :
           std::ranges::equal_range(edges_, free[next], {}, &Edge::first)) {
        if (--waiters[to] == 0) free.push_back(to);
      }
    }
    return free.size() < waiters.size();
  }

 private:
  using Edge = std::pair<std::uint32_t, std::uint32_t>;

  [[nodiscard]] std::vector<LinkId> links_of(LayerId layer) const {
    if (tracer_.is_one_link(layer)) return {layer};
    std::vector<LinkId> links;
    for (const RouteTracer::Share& share : tracer_.links_of(layer)) links.push_back(share.id);
    return links;
  }

  const RouteTracer& tracer_;
  std::set<std::pair<LayerId, LayerId>> pairs_;
  std::vector<Edge> edges_;
  std::uint32_t joint_count_ = 0;
};

bool may_deadlock(const World& world, const Routes& routes) {
  const Topology& topology = world.plan.topology();
  const ClassMask lossless = world.plan.host_model().flow_control.lossless;
  RouteTracer tracer(world, routes);
  RouteTracer::Route route;
  std::map<std::uint8_t, Dependencies> by_class;
  for (const Connection& connection : world.traffic.table().connections) {
    if (connection.is_in_server || connection.is_control || connection.is_of_tree() ||
        connection.src == connection.dst || (lossless & class_bit(connection.traffic_class)) == 0)
      continue;
    tracer.trace(connection, RouteTracer::Way::data, route);
    by_class.try_emplace(connection.traffic_class, tracer).first->second.add(route, topology);
  }
  return std::ranges::any_of(by_class,
                             [&](auto& entry) { return entry.second.has_cycle(topology); });
}

}  // namespace

Refused::Refused(const Settings& section, std::string_view key, const std::string& reason)
    : Refused(section.describe(key, reason)) {}

Refused::Refused(std::string cause)
    : InputError(cause + ", which the flow engine cannot model; use engine: packet"),
      cause_(std::move(cause)) {}

void refuse_keys(const Cluster& cluster) {
  const Settings& scenario = cluster.scenario;
  if (scenario.has("probes")) throw Refused(scenario, "probes", "sample each sender's state");
  if (scenario.has("packet_trace")) throw Refused(scenario, "packet_trace", "lists packets");
  if (scenario.has("telemetry") && scenario.section("telemetry").flag("by_class"))
    throw Refused(scenario.section("telemetry"), "by_class", "counts each class's packets");
  if (scenario.has("distributions")) {
    const Settings asked = scenario.section("distributions");
    for (const char* key : {"queues", "delay"}) {
      if (asked.has(key) && asked.flag(key)) throw Refused(asked, key, "needs every packet");
    }
  }
  if (scenario.has("learning"))
    throw Refused(scenario, "learning", "keeps packets' delays and the queues that they find");
  if (!cluster.plan.later_overrides().empty())
    throw Refused(scenario.section("switch"), "overrides", "change switches during the run");
  for (const SwitchModel* model : cluster.plan.switch_models()) {
    if (model->settings.section("scheduler").kind() != "weighted")
      throw Refused(model->settings, "scheduler", "shares a port by rules of its own");
  }
  for (const auto& [name, settings, workload] : cluster.workloads) {
    if (settings.config().find("message_rows") != nullptr && settings.flag("message_rows"))
      throw Refused(settings, "message_rows", "keeps each message of each call");
  }
  if (cluster.plan.host_model().flow_control.kind == FlowControl::Kind::none) return;
  for (const Settings& fault : scenario.sections("faults")) {
    if (fault.kind() == "slow_receiver") {
      throw Refused(fault, "", "a slow receiver on a lossless fabric starts a PFC storm");
    }
  }
}

std::optional<Refused> crowded_slots(const World& world) {
  const TreeTable& table = world.traffic.table().trees;
  std::map<NodeId, std::map<std::uint64_t, std::int64_t>> windows;  // by switch and reservation
  for (const Tree& tree : table.trees) {
    if (!tree.is_atp() || tree.state != Tree::State::in_use) continue;
    const AtpTree& atp = table.atp_trees[tree.atp];
    for (const NodeId node : atp.adders) windows[node][atp.reservation] += tree.slots;
  }
  for (const auto& [node, groups] : windows) {
    std::int64_t wanted = 0;
    for (const auto& [reservation, slots] : groups) wanted += slots;
    const SwitchModel& model = world.plan.model_of(node);
    if (groups.size() == 1 || wanted <= model.aggregation.value_or(Aggregation{}).pool) continue;
    return Refused(model.settings.section("aggregation"), "slots",
                   fmt::format("{} groups compete for the slots of {}, and could fill {}, in a run "
                               "with faults, a zoom or more traffic than its trials allow",
                               groups.size(), world.plan.topology().name(node), wanted));
  }
  return std::nullopt;
}

void refuse_throttled_queues(const World& world) {
  const auto* queues = dynamic_cast<const IngressQueues*>(world.plan.architecture());
  if (queues == nullptr) return;
  if (const auto throttle = queues->throttle(world.traffic.facts().largest_packet)) {
    throw Refused(
        throttle->section, throttle->key,
        fmt::format("below {} B it can hold a VOQ under its port's rate", throttle->least));
  }
}

// A Clos sends all packets up and then down, and direct networks and graphs have virtual channels.
void refuse_cyclic_routes(const World& world) {
  const FabricPlan& plan = world.plan;
  if (plan.host_model().flow_control.lossless == 0) return;
  const GraphChannels* channels = world.fabric.graph_channels();
  if (channels != nullptr && channels->cycle().empty() && plan.longest_detour() == 0) return;
  const bool is_safe_when_intact =
      plan.host_model().direct_routes != nullptr ||
      (plan.network_routes().is_uniform() && plan.longest_detour() == 0);
  LiveRoutes routes = world.fabric.live_routes().rewound();
  for (Time time = 0; time != kForever; time = routes.next_change()) {
    if (time > 0) routes.advance(time);
    const bool is_safe = routes.have_reconverged() ? plan.host_model().direct_routes != nullptr
                                                   : is_safe_when_intact;
    if (is_safe || !may_deadlock(world, routes.ever_change() ? routes : plan.network_routes()))
      continue;
    throw Refused(world.scenario.section("switch"), "flow_control",
                  "the routes of the lossless traffic form a cycle, so it may end in a deadlock");
  }
}

}  // namespace netweave
