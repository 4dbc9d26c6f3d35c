#include "net/fabric_plan.hpp"

#include <algorithm>
#include <map>

#include "core/format.hpp"
#include "core/io/yaml.hpp"
#include "core/ring.hpp"
#include "net/equipment_checks.hpp"
#include "net/faults/swapped_cables.hpp"
#include "net/routing/server_routes.hpp"
#include "net/topologies/server.hpp"
#include "net/topologies/sites.hpp"

namespace netweave {
namespace {

// Without the scale-up cables, which must come last, and without as many of the scale-up
// switches as end the list of nodes. So every id and port keeps its meaning.
std::unique_ptr<Topology> without_scale_up(const Blueprint& blueprint, std::size_t cables) {
  std::vector<NodeSpec> nodes = blueprint.nodes;
  while (nodes.back().tier == kScaleUpTier) nodes.pop_back();
  const std::span<const Cable> kept = std::span(blueprint.cables).first(cables);
  return std::make_unique<Topology>(std::move(nodes), std::vector(kept.begin(), kept.end()),
                                    blueprint.circuits);
}

}  // namespace

FabricPlan::FabricPlan(const Settings& topology, const Settings& switches,
                       const std::vector<Settings>& faults, const ExpectedTraffic& traffic)
    : nic_(topology), architecture_(switches.section("architecture").make<ArchitectureMaker>()) {
  try {
    Blueprint blueprint = topology.make<TopologyMaker>();
    join_sites(blueprint, topology);
    if (!blueprint.has_servers) add_servers(blueprint, topology);
    if (blueprint.draw_circuits) blueprint.draw_circuits(blueprint, traffic);
    swap_cables(blueprint, faults);
    if (architecture_) architecture_->shape(blueprint);
    build(std::move(blueprint));
    check_route_length(routes_->most_hops());
  } catch (const ValueError& error) {
    topology.fail("", error.what());
  }

  find_levels();
  assign_models(switches);
  apply_overrides(switches);
  check_leaves_routing();
  take_file_latencies();
  add_nic_model(switches);
  if (server_routes_) add_scale_up_model(topology, switches);
  for (const SwitchModel& model : models_)
    longest_detour_ = std::max(longest_detour_, model.routing.most_hops);
  if (topology.has("server")) {
    const Settings server = topology.section("server");
    server.if_unread("pcie_rate", "the NIC has no pcie_rate");
    if (nic_.pcie_rate && server.has("pcie_rate")) gpu_pcie_rate_ = server.rate("pcie_rate");
  }
  if (architecture_) architecture_->fit(*this);
  check_equipment(*this, topology);
}

void FabricPlan::build(Blueprint blueprint) {
  const auto is_outside = [&](const Cable& cable) {
    return !are_joined_by_scale_up(blueprint.nodes[cable.one], blueprint.nodes[cable.other]);
  };
  const std::size_t inside = std::ranges::stable_partition(blueprint.cables, is_outside).size();
  if (inside > 0 && !blueprint.routes_through_servers) {
    network_ = without_scale_up(blueprint, blueprint.cables.size() - inside);
  }
  topology_ =
      std::make_unique<Topology>(std::move(blueprint.nodes), blueprint.cables, blueprint.circuits);
  bisection_half_ = std::move(blueprint.bisection_half);
  routes_ = blueprint.routes(network());
  may_need_channels_ = blueprint.may_need_channels && !routes_->is_uniform();
  if (inside > 0) server_routes_ = netweave::server_routes(*topology_);
}

// A NIC that GPUs share is a node with queues, but it is no switch: it holds its GPUs back, and
// neither marks nor drops what they send.
void FabricPlan::add_nic_model(const Settings& switches) {
  const auto nodes = topology_->nodes();
  if (std::ranges::count(nodes, kNicTier, &NodeSpec::tier) == 0) return;
  Config config = parse_yaml("{flow_control: credit, ecn: off}", switches.config().where, false);
  for (const char* key : {"forwarding", "scheduler", "routing", "link_retry", "aggregation"})
    config.set(key, switches.raw(key));
  if (host_model().flow_control.kind == FlowControl::Kind::credit)
    config.set("flow_control", switches.raw("flow_control"));
  for (NodeId node = 0; node < nodes.size(); ++node) {
    if (nodes[node].tier == kNicTier) model_index_[node] = next_model();
  }
  // Enough that one busy port does not leave the others without packets.
  constexpr int kPacketsFromAGpu = 16;
  models_.emplace_back(Settings(config, "switch"), network(), network_routes())
      .flow_control.least_credit_packets = kPacketsFromAGpu;
}

void FabricPlan::add_scale_up_model(const Settings& topology, const Settings& switches) {
  // A topology file brings its own servers, so the section may be off.
  const Settings server =
      topology.has("server") ? topology.section("server") : Settings(Config::map(), "server");
  scale_up_unit_ = server.size("unit");
  Config config =
      parse_yaml("{flow_control: credit, forwarding: cut_through, ecn: off, routing: ecmp}",
                 server.config().where, false);
  if (server.flag("multicast")) {
    // Units are far larger than real packets, so all channels' multicasts come in one burst. Were
    // it to use up the credits, the links to and from the switch would only take turns.
    constexpr Bytes kUnitsOfABurst = 64;
    config.set("flow_control",
               parse_yaml("{kind: credit, credits: " +
                              std::to_string(kUnitsOfABurst * scale_up_unit_) + "B}",
                          config.where, false));
  }
  config.set("latency", server.raw("latency"));
  config.set("scheduler", switches.raw("scheduler"));
  for (NodeId node = 0; node < model_index_.size(); ++node) {
    if (is_scale_up(node)) model_index_[node] = next_model();
  }
  for (const HostId host : topology_->hosts()) {
    most_scale_up_ports_ = std::max(most_scale_up_ports_,
                                    static_cast<int>(server_routes_->next_hops(host, host).size()));
  }
  scale_up_model_ = &models_.emplace_back(Settings(config, "switch"), *topology_, *server_routes_);
}

bool FabricPlan::is_scale_up(NodeId node) const {
  return topology_->nodes()[node].tier == kScaleUpTier;
}

bool FabricPlan::share_a_server(HostId one, HostId other) const {
  return server_routes_ && !server_routes_->next_hops(one, other).empty();
}

const SwitchModel& FabricPlan::model_at(const Link& link) const {
  const bool is_gpus_end = topology_->is_host(link.src) && topology_->is_scale_up(link);
  return is_gpus_end ? *scale_up_model_ : model_of(link.src);
}

Time FabricPlan::latency_of(NodeId node) const {
  const NodeSpec& spec = topology_->nodes()[node];
  return spec.is_host || spec.tier == kNicTier ? 0 : model_of(node).latency;
}

void FabricPlan::find_levels() {
  constexpr std::uint8_t kUnseen = 0xff;
  level_.assign(topology_->nodes().size(), kUnseen);
  Ring<NodeId> queue;
  for (NodeId node = 0; node < level_.size(); ++node) {
    // A server's own switches are not a tier.
    if (!topology_->is_host(node) && topology_->nodes()[node].server == kNoId) continue;
    level_[node] = 0;
    queue.push(node);
  }
  for (; !queue.empty(); queue.pop()) {
    for (const Link& link : topology_->links_from(queue.front())) {
      if (level_[link.dst] != kUnseen) continue;
      level_[link.dst] = static_cast<std::uint8_t>(std::min(level_[link.src] + 1, kUnseen - 1));
      queue.push(link.dst);
    }
  }
}

std::string_view FabricPlan::tier_of(NodeId node) const {
  if (level_[node] == 0) return {};
  if (topology_->nodes()[node].tier == kBorderTier) return kBorderTier;
  return kSwitchTiers.at(std::min<int>(level_[node], 3) - 1);
}

void FabricPlan::take_file_latencies() {
  std::map<std::pair<std::uint32_t, Time>, std::uint32_t> copies;
  for (NodeId node = 0; node < model_index_.size(); ++node) {
    const Time latency = topology_->nodes()[node].latency;
    if (latency == 0) continue;
    const auto [copy, is_new] = copies.try_emplace({model_index_[node], latency}, next_model());
    if (is_new) {
      models_.emplace_back(model_of(node).settings, network(), network_routes()).latency = latency;
    }
    model_index_[node] = copy->second;
  }
}

void FabricPlan::assign_models(const Settings& switches) {
  models_.emplace_back(switches, network(), network_routes());
  model_index_.resize(level_.size());
  if (!switches.has("tiers")) return;
  const Settings tiers = switches.section("tiers");
  for (const std::string_view tier : kSwitchTiers) {
    if (!tiers.has(tier)) continue;
    if (tiers.section(tier).has("tiers")) tiers.fail(tier, "cannot have tiers of its own");
    if (!tiers.section(tier).sections("overrides").empty())
      tiers.fail(tier, "cannot have overrides; list them under switch.overrides");
    tiers.section(tier).if_unread("architecture", "switch.architecture holds for all tiers");
    bool is_used = false;
    for (NodeId node = 0; node < level_.size(); ++node) {
      if (tier_of(node) != tier) continue;
      model_index_[node] = next_model();
      is_used = true;
    }
    // A preset's tier may be missing from a small cluster.
    if (!is_used && !tiers.raw(tier).where.is_users()) continue;
    if (!is_used) tiers.fail(tier, "this topology has no such tier");
    models_.emplace_back(tiers.section(tier), network(), network_routes());
    if (!models_.back().can_share_lanes_with(models_.front())) {
      tiers.fail(tier,
                 "the tiers of a direct network must agree on the routing and the lossless "
                 "classes, which decide its virtual channels");
    }
  }
}

void FabricPlan::apply_overrides(const Settings& switches) {
  for (SwitchOverride& item : read_overrides(switches, network())) {
    if (item.at > 0) {
      later_overrides_.push_back(std::move(item));
      continue;
    }
    std::map<std::uint32_t, std::uint32_t> copies;
    for (const NodeId node : item.nodes) {
      const auto [copy, is_new] = copies.try_emplace(model_index_[node], next_model());
      if (is_new)
        models_.emplace_back(model_of(node).settings.changed(item.keys), network(),
                             network_routes());
      model_index_[node] = copy->second;
      if (!model_of(node).can_share_lanes_with(models_.front())) {
        switches.fail("overrides",
                      "the switches of a direct network must agree on the routing and "
                      "the lossless classes, which decide its virtual channels");
      }
    }
  }
}

void FabricPlan::check_leaves_routing() const {
  if (std::ranges::none_of(models_, [](const auto& each) { return each.routing.needs_all_leaves; }))
    return;
  const std::vector<NodeId> switches = fabric_switches(network());
  const auto routing_at = [&](NodeId node) { return model_of(node).settings.section("routing"); };
  const auto user = std::ranges::find_if(
      switches, [&](NodeId node) { return model_of(node).routing.needs_all_leaves; });
  if (user == switches.end()) return;
  const Settings routing = routing_at(*user);
  for (const NodeId node : switches) {
    const SwitchModel& model = model_of(node);
    if ((level_[node] == 1 || model.routing.needs_all_leaves) &&
        routing_at(node).kind() != routing.kind()) {
      routing.fail("", fmt::format("'{}' needs every leaf to have it, but {} has '{}'",
                                   routing.kind(), network().name(node), routing_at(node).kind()));
    }
  }
}

std::vector<const SwitchModel*> FabricPlan::switch_models() const {
  std::vector<const SwitchModel*> all;
  for (NodeId node = 0; node < network().nodes().size(); ++node) {
    if (!network().is_host(node) && !is_scale_up(node) &&
        network().nodes()[node].tier != kNicTier && std::ranges::count(all, &model_of(node)) == 0)
      all.push_back(&model_of(node));
  }
  return all;
}

double FabricPlan::oversubscription(std::span<const Time> round_trips) const {
  std::map<int, double> by_level;
  for (NodeId node = 0; node < network().nodes().size(); ++node) {
    double down = 0;
    double up = 0;
    for (const Link& link : network().links_from(node)) {
      if (round_trips[topology_->link_id(node, link.src_port)] == 0) continue;
      (level_[link.dst] < level_[node] ? down : up) += static_cast<double>(link.spec.rate);
    }
    if (level_[node] == 0 || up == 0 || down <= up) continue;
    by_level[level_[node]] = std::max(by_level[level_[node]], down / up);
  }
  double product = 1;
  for (const auto& [level, ratio] : by_level) product *= ratio;
  return product;
}

Time FabricPlan::watchdog_period() const {
  Time longest = 0;
  for (const SwitchModel* model : switch_models()) {
    if (const auto& watchdog = model->flow_control.watchdog) {
      longest = std::max(longest, watchdog->detect + watchdog->restore);
    }
  }
  return longest;
}

NicPorts FabricPlan::nic_ports(HostId src, HostId dst) const {
  const Routes& routes = share_a_server(src, dst) ? *server_routes_ : *routes_;
  for (NodeId node = src;;) {
    const std::span<const PortId> ports = routes.next_hops(node, dst);
    const std::span<const Link> links = topology_->links_from(node);
    const Link& first = links[ports.front()];
    if (&routes == routes_.get() && ports.size() == 1 && first.dst != dst &&
        topology_->is_in_server(first)) {
      node = first.dst;
      continue;
    }
    NicPorts nic{.count = static_cast<int>(ports.size())};
    for (const PortId port : ports) {
      nic.port_rate = std::max(nic.port_rate, links[port].spec.rate);
      nic.total_rate += links[port].spec.rate;
    }
    nic.are_sprayed =
        nic.count > 1 &&
        model_of(node == src ? first.dst : node).routing.reordering == Reordering::per_packet;
    return nic;
  }
}

Rate FabricPlan::line_rate(HostId host, bool uses_all_ports) const {
  Rate rate = 0;
  for (const Link& link : network().links_from(host)) {
    if (!network().is_scale_up(link))
      rate = uses_all_ports ? rate + link.spec.rate : std::max(rate, link.spec.rate);
  }
  return rate;
}

std::optional<Rate> FabricPlan::pcie_limit(HostId src, HostId dst) const {
  const std::optional<Rate> one = pcie_limit(src);
  const std::optional<Rate> other = pcie_limit(dst);
  return one && other ? std::min(one, other) : std::max(one, other);
}

std::optional<Rate> FabricPlan::pcie_limit(HostId host) const {
  return nic_.pcie_rate ? nic_.pcie_limit(line_rate(host, true), gpu_pcie_rate_) : std::nullopt;
}

}  // namespace netweave
