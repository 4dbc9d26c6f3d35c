#include "net/fabric_plan.hpp"

#include <algorithm>
#include <map>

#include "core/format.hpp"
#include "core/ring.hpp"
#include "net/topologies/blueprint.hpp"

namespace netweave {
namespace {

// The lesser of two needs, where 0 stands for the whole packet.
Bytes sooner(Bytes one, Bytes other) {
  return one == 0 || other == 0 ? one + other : std::min(one, other);
}

}  // namespace

FabricPlan::FabricPlan(const Settings& topology, const Settings& switches) {
  try {
    Blueprint blueprint = topology.make<TopologyMaker>();
    topology_ = std::make_unique<Topology>(std::move(blueprint.nodes), blueprint.cables);
    bisection_half_ = std::move(blueprint.bisection_half);
    routes_ = blueprint.routes(*topology_);
  } catch (const ValueError& error) {
    topology.fail("", error.what());
  }
  constexpr int kMostHops = 255;
  if (routes_->most_hops() > kMostHops) {
    topology.fail("", fmt::format("has a route of {} hops; the limit is {}", routes_->most_hops(),
                                  kMostHops));
  }
  const std::size_t hosts = topology_->hosts().size();
  topology.note("hosts", std::to_string(hosts));
  topology.note("switches", std::to_string(topology_->nodes().size() - hosts));
  topology.note("cables", std::to_string(topology_->links().size() / 2));
  topology.note("diameter", std::to_string(routes_->most_hops()));

  find_levels();
  assign_models(switches);
  take_file_latencies();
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

void FabricPlan::take_file_latencies() {
  std::map<std::pair<std::uint8_t, Time>, std::uint8_t> copies;
  for (NodeId node = 0; node < model_index_.size(); ++node) {
    const Time latency = topology_->nodes()[node].latency;
    if (latency == 0) continue;
    const auto [copy, is_new] = copies.try_emplace({model_index_[node], latency},
                                                   static_cast<std::uint8_t>(models_.size()));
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
  int level = 0;
  for (const std::string_view tier : {"leaf", "spine", "core"}) {
    ++level;
    if (!tiers.has(tier)) continue;
    if (tiers.section(tier).has("tiers")) tiers.fail(tier, "cannot have tiers of its own");
    bool is_used = false;
    for (NodeId node = 0; node < level_.size(); ++node) {
      if (std::min<int>(level_[node], 3) != level) continue;
      model_index_[node] = static_cast<std::uint8_t>(models_.size());
      is_used = true;
    }
    if (!is_used) tiers.fail(tier, "this topology has no such tier");
    models_.emplace_back(tiers.section(tier), network(), network_routes());
    if (!models_.back().can_share_lanes_with(models_.front())) {
      tiers.fail(tier,
                 "the tiers of a direct network must agree on the routing and the lossless "
                 "classes, which decide its virtual channels");
    }
  }
}

std::vector<const SwitchModel*> FabricPlan::switch_models() const {
  std::vector<const SwitchModel*> all;
  for (NodeId node = 0; node < network().nodes().size(); ++node) {
    if (!network().is_host(node) && std::ranges::count(all, &model_of(node)) == 0)
      all.push_back(&model_of(node));
  }
  return all;
}

double FabricPlan::oversubscription() const {
  std::map<int, double> by_level;
  for (NodeId node = 0; node < network().nodes().size(); ++node) {
    double down = 0;
    double up = 0;
    for (const Link& link : network().links_from(node)) {
      (level_[link.dst] < level_[node] ? down : up) += static_cast<double>(link.spec.rate);
    }
    if (level_[node] == 0 || up == 0 || down <= up) continue;
    by_level[level_[node]] = std::max(by_level[level_[node]], down / up);
  }
  double product = 1;
  for (const auto& [level, ratio] : by_level) product *= ratio;
  return product;
}

int FabricPlan::most_hops() const {
  int most = routes().most_hops();
  for (const SwitchModel& model : models_) most = std::max(most, model.routing.most_hops);
  return most;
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

Time FabricPlan::round_trip(Bytes packet, Bytes reply) const {
  Time total = 0;
  for (const LinkId id : routes_->longest_route()) {
    const Link& link = topology_->links()[id];
    total +=
        (2 * (link.spec.delay + latency_of(link.dst))) + time_for(packet + reply, link.spec.rate);
  }
  return std::max<Time>(total, 1);
}

std::vector<Hop> FabricPlan::best_hops(HostId src, HostId dst) const {
  std::vector<Hop> hops;
  std::vector<Rate> slowest;
  std::vector<NodeId> here{src};
  std::vector<NodeId> next;
  bool has_forked = false;
  for (; here.front() != dst; here.swap(next)) {
    Hop best{.transit = kForever};
    slowest.push_back(kFastestRate);
    std::size_t links = 0;
    next.clear();
    for (const NodeId node : here) {
      std::span<const PortId> ports = routes_->next_hops(node, dst);
      links += ports.size();
      if (routes_->is_uniform()) ports = ports.first(1);
      for (const PortId port : ports) {
        const Link& link = topology_->links_from(node)[port];
        best.rate = std::max(best.rate, link.spec.rate);
        slowest.back() = std::min(slowest.back(), link.spec.rate);
        best.transit = std::min(best.transit, link.spec.delay + latency_of(link.dst));
        best.cut_through = sooner(best.cut_through, cut_through_of(link.dst));
        best.cut_through_back = sooner(best.cut_through_back, cut_through_of(node));
        next.push_back(link.dst);
      }
    }
    std::ranges::sort(next);
    next.erase(std::ranges::unique(next).begin(), next.end());
    // Following one route stands for all of them, which meet again only at the destination.
    has_forked = links > 1 || (has_forked && routes_->is_uniform());
    best.is_single_link =
        !has_forked || (next.front() == dst && topology_->links_from(dst).size() == 1);
    hops.push_back(best);
  }
  if (allow_for_detours(src, dst, hops)) return hops;
  for (std::size_t hop = 1; hop < hops.size(); ++hop) {
    if (slowest[hop] > hops[hop - 1].rate) hops[hop - 1].cut_through = 0;
    if (slowest[hop - 1] > hops[hop].rate) hops[hop].cut_through_back = 0;
  }
  return hops;
}

bool FabricPlan::allow_for_detours(HostId src, HostId dst, std::vector<Hop>& hops) const {
  bool can_detour = false;
  const std::size_t minimal = hops.size();
  for (const SwitchModel& model : models_) {
    const auto leeway = model.routing.leeway ? model.routing.leeway(src, dst) : std::nullopt;
    if (!leeway || minimal < 3) continue;
    can_detour = true;
    while (hops.size() + leeway->hops_saved > minimal) hops.erase(hops.begin() + 1);
    for (Hop& hop : std::span(hops).subspan(1, hops.size() - 2)) {
      hop.rate = std::max(hop.rate, leeway->rate);
      if (leeway->delay < hop.transit - model.latency) hop.transit = leeway->delay + model.latency;
      hop.is_single_link = false;
    }
  }
  return can_detour;
}

}  // namespace netweave
