#include "engines/packet/ideal_times.hpp"

#include <algorithm>

#include "net/best_hops.hpp"
#include "net/quickest_routes.hpp"
#include "transport/ideal_time.hpp"

namespace netweave {
namespace {

struct Flow {
  FlowRow* row;
  const TransportProfile* profile;
  bool has_detoured;
  Time start;
  Time end;
  std::uint64_t routes_digest = 0;
  bool was_rerouted = false;
  // The hops that the flow's ACKs took, if its data took a detour.
  std::vector<Hop> ack_hops = {};

  [[nodiscard]] bool may_take_any_route() const { return was_rerouted || !ack_hops.empty(); }
};

// Replays the run's route changes, so that each flow is judged by the routes of its own time.
class IdealTimes {
 public:
  IdealTimes(const World& world, bool has_losses)
      : plan_(world.plan),
        routes_(world.fabric.live_routes().rewound()),
        quickest_(world.plan),
        has_losses_(has_losses) {}

  void set(std::vector<Flow>& flows) {
    std::ranges::sort(flows, {}, &Flow::start);
    for (Flow& flow : flows) {
      follow_changes_until(flow.start);
      if (routes_.next_change() <= flow.start) routes_.advance(flow.start);
      begin(flow);
    }
    follow_changes_until(kForever - 1);

    std::erase_if(flows, [](const Flow& flow) { return !flow.may_take_any_route(); });
    std::ranges::sort(flows, {}, [](const Flow& flow) { return flow.row->src; });
    for (const Flow& flow : flows) bound_by_any_route(flow);
  }

 private:
  [[nodiscard]] std::vector<Hop> best_hops(HostId from, HostId to) const {
    return routes_.are_intact() ? plan_.best_hops(from, to)
                                : best_hops_along(plan_, routes_, from, to).hops;
  }

  void begin(Flow& flow) {
    const HostId src = flow.row->src;
    const HostId dst = flow.row->dst;
    if (src == dst || plan_.share_a_server(src, dst)) {
      const std::vector<Hop> hops = plan_.best_hops(src, dst);
      bound(flow, {hops, hops});
      return;
    }
    std::vector<Hop> hops = best_hops(src, dst);
    const bool spans_a_change = routes_.next_change() <= flow.end;
    if (spans_a_change) {
      flow.routes_digest = best_hops_along(plan_, routes_, src, dst).digest;
      under_way_.push_back(&flow);
    }
    if (hops.empty()) {
      flow.was_rerouted = true;
    } else if (!flow.has_detoured) {
      bound(flow, {hops, hops});
      if (std::ranges::any_of(hops, &Hop::cut_through)) bound_by_own_way_back(flow, hops);
    } else if (const std::vector<NodeId> fixed = fixed_route(src, dst);
               !fixed.empty() && routes_.are_intact() && !spans_a_change) {
      bound(flow, {best_hops_through(plan_, src, fixed, dst), hops});
    } else {
      flow.ack_hops = std::move(hops);
    }
  }

  // On rail_only, an ACK may cross the same links in another order, and so cut through elsewhere.
  void bound_by_own_way_back(const Flow& flow, std::span<const Hop> hops) const {
    std::vector<Hop> back = best_hops(flow.row->dst, flow.row->src);
    if (back.empty()) return;
    std::ranges::reverse(back);
    for (Hop& hop : back) std::swap(hop.cut_through, hop.cut_through_back);
    const Time mirrored = flow.row->ideal;
    bound(flow, {hops, back});
    flow.row->ideal = std::min(flow.row->ideal, mirrored);
  }

  // Marks the flows that changes up to `time` reroute. It stops early once no flow is under way.
  void follow_changes_until(Time time) {
    while (routes_.next_change() <= time) {
      const Time change = routes_.next_change();
      std::erase_if(under_way_,
                    [&](const Flow* flow) { return flow->end < change || flow->was_rerouted; });
      if (under_way_.empty()) return;
      routes_.advance(change);
      for (Flow* flow : under_way_) {
        flow->was_rerouted =
            best_hops_along(plan_, routes_, flow->row->src, flow->row->dst).digest !=
            flow->routes_digest;
      }
    }
  }

  // Returns no route unless every switch on it agrees; tiers with their own routing may not.
  [[nodiscard]] std::vector<NodeId> fixed_route(HostId src, HostId dst) const {
    const auto as_at = [&](NodeId node) {
      const RoutingScheme& routing = plan_.model_of(node).routing;
      return routing.fixed_route ? routing.fixed_route(src, dst) : std::vector<NodeId>();
    };
    std::vector<NodeId> route = as_at(plan_.network().links_from(src).front().dst);
    if (std::ranges::any_of(route, [&](NodeId node) { return as_at(node) != route; })) return {};
    return route;
  }

  void bound_by_any_route(const Flow& flow) {
    const std::vector<Hop> hops = quickest_.hops(
        flow.row->src, flow.row->dst, std::max(flow.profile->facts.packet, flow.profile->ack));
    bound(flow, {hops, flow.was_rerouted ? hops : flow.ack_hops});
  }

  void bound(const Flow& flow, RoundTrip route) const {
    FlowRow& row = *flow.row;
    const auto time_of = [&](Bytes bytes) {
      return ideal_time(bytes, route, *flow.profile,
                        {.losses = has_losses_, .rerouting = flow.may_take_any_route()});
    };
    row.ideal = time_of(row.bytes);
    if (row.src == row.dst || plan_.share_a_server(row.src, row.dst)) return;
    if (const std::optional<Rate> limit = plan_.pcie_limit(row.src, row.dst)) {
      // Each port's first packet leaves without waiting for PCIe.
      const Bytes paced =
          row.bytes - (plan_.nic_ports(row.src, row.dst).count * flow.profile->facts.mtu);
      if (paced > 0) row.ideal = std::max(row.ideal, time_for(paced, *limit) + time_of(1));
    }
    row.ideal += 2 * plan_.nic().latency;
  }

  const FabricPlan& plan_;
  LiveRoutes routes_;
  QuickestRoutes quickest_;
  bool has_losses_;
  std::vector<Flow*> under_way_;
};

}  // namespace

void set_ideal_times(const World& world, std::span<const FlowQueuePairs> flows,
                     RunRecords& results) {
  std::vector<Flow> all;
  all.reserve(flows.size());
  for (const FlowQueuePairs& flow : flows) {
    FlowRow& row = results.flows[flow.row];
    const Time end = row.finish == kNever ? results.sim_time : row.finish;
    all.push_back({.row = &row,
                   .profile = &world.traffic.table().profile_of(flow.queue_pairs.front()),
                   .has_detoured = std::ranges::any_of(flow.queue_pairs, &Connection::has_detoured),
                   .start = row.start == kNever ? end : std::min(row.start, end),
                   .end = end});
  }
  const bool has_losses =
      std::ranges::any_of(results.links, [](const LinkRow& link) { return link.totals.drops > 0; });
  IdealTimes(world, has_losses).set(all);
}

}  // namespace netweave
