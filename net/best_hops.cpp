// The part of FabricPlan that bounds what the routes between two hosts can do.
#include <algorithm>

#include "net/fabric_plan.hpp"
#include "net/routing/group_routes.hpp"

namespace netweave {
namespace {

// The lesser of two needs, where 0 stands for the whole packet.
Bytes sooner(Bytes one, Bytes other) {
  return one == 0 || other == 0 ? one + other : std::min(one, other);
}

}  // namespace

std::vector<Hop> FabricPlan::best_hops(HostId src, HostId dst, bool routes_change) const {
  const bool is_inside = share_a_server(src, dst);
  const Routes& routes = is_inside ? *server_routes_ : *routes_;
  std::vector<Hop> hops;
  std::vector<Rate> slowest;
  std::vector<NodeId> here{src};
  std::vector<NodeId> next;
  bool has_forked = false;
  for (; here.front() != dst; here.swap(next)) {
    Hop best{.transit = kForever, .overhead = kForever};
    slowest.push_back(kFastestRate);
    std::size_t links = 0;
    next.clear();
    for (const NodeId node : here) {
      std::span<const PortId> ports = routes.next_hops(node, dst);
      links += ports.size();
      if (routes.is_uniform()) ports = ports.first(1);
      for (const PortId port : ports) {
        const Link& link = topology_->links_from(node)[port];
        improve(best, link);
        slowest.back() = std::min(slowest.back(), link.spec.rate);
        next.push_back(link.dst);
      }
    }
    std::ranges::sort(next);
    next.erase(std::ranges::unique(next).begin(), next.end());
    // Following one route stands for all of them, which meet again only at the destination.
    has_forked = links > 1 || (has_forked && routes.is_uniform());
    best.is_single_link =
        !has_forked || (next.front() == dst && !is_inside && network().links_from(dst).size() == 1);
    best.links = static_cast<int>(links);
    hops.push_back(best);
  }
  const bool can_detour = allow_for_detours(src, dst, routes_change, hops);
  if (routes_change && !is_inside) allow_for_any_route(src, dst, hops);
  if (can_detour || (routes_change && !is_inside)) return hops;
  for (std::size_t hop = 1; hop < hops.size(); ++hop) {
    if (slowest[hop] > hops[hop - 1].rate) hops[hop - 1].cut_through = 0;
    if (slowest[hop - 1] > hops[hop].rate) hops[hop].cut_through_back = 0;
  }
  return hops;
}

// After a failure a route has no fewer hops, but any link may be among them.
void FabricPlan::allow_for_any_route(HostId src, HostId dst, std::vector<Hop>& hops) const {
  for (Hop& hop : hops) {
    const bool is_last = &hop == &hops.back();
    const bool is_first = &hop == hops.data();
    if (!is_first && !is_last) {
      hop = best_between_switches_;
      continue;
    }
    const std::span<const Link> links = network().links_from(is_first ? src : dst);
    for (const Link& link : links)
      improve(hop, is_first ? link : network().links_from(link.dst)[link.dst_port]);
    hop.is_single_link = links.size() == 1;
    hop.links = static_cast<int>(links.size());
  }
}

void FabricPlan::improve(Hop& best, const Link& link) const {
  best.rate = std::max(best.rate, link.spec.rate);
  best.transit = std::min(best.transit, link.spec.delay + latency_of(link.dst));
  best.cut_through = sooner(best.cut_through, cut_through_at(link.dst, link));
  best.cut_through_back = sooner(best.cut_through_back, cut_through_at(link.src, link));
  best.overhead = std::min(best.overhead, link.spec.frame_overhead);
}

bool FabricPlan::allow_for_detours(HostId src, HostId dst, bool routes_change,
                                   std::vector<Hop>& hops) const {
  bool can_detour = false;
  const std::size_t minimal = hops.size();
  for (const SwitchModel& model : models_) {
    auto leeway = model.routing.leeway ? model.routing.leeway(src, dst) : std::nullopt;
    const auto* groups = dynamic_cast<const GroupRoutes*>(model.direct_routes);
    if (routes_change && groups != nullptr) leeway = groups->widest_leeway(src, dst);
    if (!leeway || minimal < 3) continue;
    can_detour = true;
    while (hops.size() + leeway->hops_saved > minimal) hops.erase(hops.begin() + 1);
    for (Hop& hop : std::span(hops).subspan(1, hops.size() - 2)) {
      hop.rate = std::max(hop.rate, leeway->rate);
      if (leeway->delay < hop.transit - model.latency) hop.transit = leeway->delay + model.latency;
      hop.overhead = 0;
      hop.is_single_link = false;
    }
  }
  return can_detour;
}

}  // namespace netweave
