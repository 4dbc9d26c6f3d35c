#include "engines/flow/route_tracer.hpp"

#include <algorithm>
#include <cmath>

#include "net/circuits/circuit_table.hpp"
#include "transport/path_choice.hpp"

namespace netweave {
namespace {

constexpr int kSampledPackets = 64;
// Longer than any route that check_route_length() allows.
constexpr int kMostTracedHops = 300;

void merge_equal_ids(std::vector<RouteTracer::Share>& shares) {
  std::ranges::stable_sort(shares, {}, &RouteTracer::Share::id);
  std::size_t kept = 0;
  for (const RouteTracer::Share& share : shares) {
    if (kept > 0 && shares[kept - 1].id == share.id) {
      shares[kept - 1].share += share.share;
    } else {
      shares[kept++] = share;
    }
  }
  shares.resize(kept);
}

}  // namespace

std::uint32_t RouteTracer::Interned::add(std::vector<Share> set) {
  std::uint64_t hash = 0;
  for (const auto& [id, share] : set) hash = combine(combine(hash, id), std::llround(share * 1e9));
  const auto [entry, is_new] = by_hash.try_emplace(hash, sets.size());
  if (is_new) sets.push_back(std::move(set));
  return entry->second;
}

RouteTracer::RouteTracer(const World& world, const Routes& routes)
    : world_(world),
      routes_(routes),
      topology_(world.plan.topology()),
      samples_(std::ranges::any_of(world.plan.switch_models(),
                                   [](const SwitchModel* model) {
                                     return model->routing.steers ||
                                            (model->direct_routes != nullptr &&
                                             model->direct_routes->usual_routing() != "ecmp");
                                   })),
      attachment_(topology_.nodes().size()) {
  if (const SwitchArchitecture* architecture = world.plan.architecture()) {
    const auto* live = dynamic_cast<const LiveRoutes*>(&routes);
    spreading_ = architecture->spreading(world.faults, live != nullptr ? live->changed_at() : 0);
  }
  std::vector<bool> has_outage(attachment_.size());
  for (const LinkFault& fault : world.faults.links) {
    if (fault.effect != LinkFault::Effect::down) continue;
    has_outage[topology_.links()[fault.link].src] = true;
    has_outage[topology_.links()[fault.link].dst] = true;
  }
  std::map<std::vector<NodeId>, std::uint32_t> known;
  for (const HostId host : topology_.hosts()) {
    std::vector<NodeId> neighbours;
    for (const Link& link : world.plan.network().links_from(host)) neighbours.push_back(link.dst);
    if (has_outage[host]) neighbours.push_back(host);
    attachment_[host] = known.try_emplace(std::move(neighbours), known.size()).first->second;
  }
}

bool RouteTracer::may_spread(const Connection& connection) const {
  if (connection.is_in_server) return world_.plan.most_scale_up_ports() > 1;
  const TransportProfile& profile = world_.traffic.table().profile_of(connection);
  return profile.paths.sprays || profile.paths.moves || profile.route.reorders || spreading_;
}

// A selector that moves away from congestion is taken to find the best paths. What it falls short
// of that shows in the trials.
void RouteTracer::trace(const Connection& connection, Way way, Route& route) {
  route.layers.clear();
  route.has_dead_end = false;
  const ConnectionTable& table = world_.traffic.table();
  const FabricPlan& plan = world_.plan;
  const TransportProfile& profile = table.profile_of(connection);
  const bool is_reply = way == Way::replies;
  Walk walk{.routes = connection.is_in_server ? plan.server_routes() : routes_,
            .packet = {},
            .share = 1,
            .avoids_minimal = way == Way::data_by_detours};
  const HostId from = walk.packet.src = is_reply ? connection.dst : connection.src;
  walk.packet.dst = is_reply ? connection.src : connection.dst;
  walk.packet.kind = is_reply ? PacketKind::ack : PacketKind::data;
  walk.packet.wire_bytes = static_cast<std::uint32_t>(profile.facts.packet);
  walk.packet.traffic_class = connection.traffic_class;
  if (connection.is_in_server) {
    walk_from(from, true, walk, route);
    return;
  }

  const std::span<const PortId> ports = walk.routes.next_hops(from, walk.packet.dst);
  if (ports.empty()) {
    route.has_dead_end = true;
    return;
  }
  const NicPorts nic = plan.nic_ports(connection.src, connection.dst);
  const bool uses_all_ports = ports.size() > 1 && profile.spreads_over(nic);
  const bool spreads = profile.paths.sprays || profile.paths.moves;
  if (uses_all_ports && !samples_) {
    spread_from(from, walk, route);
    return;
  }
  const std::unique_ptr<PathSelector> selector = paths_for(connection, table, plan, nic.count);
  const std::uint32_t turn = port_turn(connection, table, plan);
  const int packets = samples_ && may_spread(connection) ? kSampledPackets : 1;
  const auto sample = [&](int packet) {
    walk.packet.entropy = selector->next(0);
    if (spreads && !profile.paths.sprays) walk.packet.entropy += static_cast<Entropy>(packet);
    const PortId port = ports[(turn + (uses_all_ports ? packet : 0)) % ports.size()];
    route.layers.push_back({topology_.link_id(from, port), walk.share});
    walk_from(topology_.links_from(from)[port].dst, spreads, walk, route);
  };
  walk.share = 1.0 / packets;
  for (int packet = 0; packet < packets; ++packet) sample(packet);
  if (packets == 1 || !walk.avoids_minimal || topology_.circuits() == nullptr) return;

  // Detours take the other blocks in turn. Part of a round would load some circuits more than
  // others, and other ones each time that it is traced.
  const std::uint32_t first = first_block_reached(route.layers);
  int count = packets;
  for (; count < packets + std::ssize(topology_.circuits()->first_host); ++count) {
    const std::size_t before = route.layers.size();
    sample(count);
    if (first_block_reached(std::span(route.layers).subspan(before)) != first) continue;
    route.layers.resize(before);
    break;
  }
  for (Share& layer : route.layers) layer.share = 1.0 / count;
}

std::uint32_t RouteTracer::first_block_reached(std::span<const Share> layers) const {
  for (const Share& layer : layers) {
    if (const Link& link = topology_.links()[first_link(layer.id)]; is_circuit(topology_, link))
      return topology_.circuits()->block_of[link.dst];
  }
  return kNoId;
}

RouteTracer::Chooser& RouteTracer::chooser_at(NodeId node) {
  Chooser& chooser = choosers_[node];
  if (chooser.policy) return chooser;
  const std::span<const Port> ports = world_.fabric.devices()[node]->ports();
  chooser.ports.assign(ports.begin(), ports.end());
  chooser.policy =
      world_.plan.model_of(node).routing.create({node, world_.fabric.seed_of(node), chooser.ports,
                                                 world_.traffic.facts().largest_packet, routes_});
  return chooser;
}

bool RouteTracer::is_spread_by_architecture(NodeId node) const {
  return spreading_ && !topology_.is_host(node) && topology_.nodes()[node].server == kNoId;
}

bool RouteTracer::spreads_at(NodeId node) const {
  return is_spread_by_architecture(node) ||
         world_.plan.model_of(node).routing.reordering != Reordering::never;
}

PortId RouteTracer::choose(NodeId node, std::span<const PortId> ports, Walk& walk) {
  const bool steers = world_.plan.model_of(node).routing.steers;
  if (ports.size() == 1 && !steers) return ports.front();
  Chooser& chooser = chooser_at(node);
  // Long enough for a policy to forget the packet before.
  clock_ += kMillisecond;
  if (!steers) return chooser.policy->choose(walk.packet, ports, clock_);
  constexpr Bytes kLongQueue = 1024 * kMiB;
  for (const PortId port : ports)
    chooser.ports[port].queue_bytes = walk.avoids_minimal ? kLongQueue : 0;
  const PortId chosen = chooser.policy->steer(walk.packet, ports, clock_);
  for (const PortId port : ports) chooser.ports[port].queue_bytes = 0;
  return chosen;
}

void RouteTracer::walk_from(NodeId node, bool spreads, Walk walk, Route& route) {
  const bool samples = samples_ && &walk.routes == &routes_;
  for (int hop = 0; node != walk.packet.dst; ++hop, ++walk.packet.switches) {
    const std::span<const PortId> ports = walk.routes.next_hops(node, walk.packet.dst);
    if (ports.empty() || hop == kMostTracedHops) {
      route.has_dead_end = true;
      return;
    }
    if (ports.size() > 1 && !samples && (spreads || spreads_at(node))) {
      spread_from(node, walk, route);
      return;
    }
    const PortId port = topology_.is_host(node) ? ports.front() : choose(node, ports, walk);
    route.layers.push_back({topology_.link_id(node, port), walk.share});
    node = topology_.links_from(node)[port].dst;
  }
}

void RouteTracer::spread_from(NodeId node, const Walk& walk, Route& route) {
  const HostId dst = walk.packet.dst;
  const bool is_in_server = &walk.routes != &routes_;
  std::uint32_t frontier = frontiers_.add({{node, 1}});
  for (int count = 0; frontier != kNoId && count < kMostTracedHops; ++count) {
    Hop hop;
    if (is_in_server || is_beside(frontier, dst)) {
      hop = next_hop(frontier, dst, walk.routes);
    } else {
      const auto [entry, is_new] =
          hops_.try_emplace((std::uint64_t{frontier} << 32U) | attachment_[dst]);
      if (is_new) entry->second = next_hop(frontier, dst, walk.routes);
      hop = entry->second;
    }
    route.has_dead_end |= hop.has_dead_end;
    if (hop.layer != kNoId) route.layers.push_back({hop.layer, walk.share});
    frontier = hop.frontier;
  }
}

bool RouteTracer::is_beside(std::uint32_t frontier, HostId dst) const {
  return std::ranges::any_of(topology_.links_from(dst), [&](const Link& link) {
    return std::ranges::binary_search(frontiers_.sets[frontier], link.dst, {}, &Share::id);
  });
}

// Each node divides its packets among its next hops in the ratio of their weights.
RouteTracer::Hop RouteTracer::next_hop(std::uint32_t frontier, HostId dst, const Routes& routes) {
  Hop hop;
  std::vector<Share> links;
  std::vector<Share> nodes;
  for (const auto& [node, share] : frontiers_.sets[frontier]) {
    const std::span<const PortId> ports = routes.next_hops(node, dst);
    const std::span<const Link> own = topology_.links_from(node);
    hop.has_dead_end |= ports.empty();
    const auto& given = world_.plan.model_of(node).routing.weight;
    const bool is_weighed = is_spread_by_architecture(node);
    if (is_weighed) spreading_(node, dst, ports, weights_);
    const auto weight_of = [&](PortId port) {
      if (is_weighed) return weights_[port];
      return given && !topology_.is_host(node) ? given(own[port])
                                               : static_cast<double>(own[port].spec.rate);
    };
    double total = 0;
    for (const PortId port : ports) total += weight_of(port);
    for (const PortId port : ports) {
      // Without any weight, packets take the last port.
      if (total > 0 ? weight_of(port) == 0 : port != ports.back()) continue;
      const double part = total > 0 ? share * weight_of(port) / total : share;
      links.push_back({topology_.link_id(node, port), part});
      if (own[port].dst != dst) nodes.push_back({own[port].dst, part});
    }
  }
  merge_equal_ids(nodes);
  if (!nodes.empty()) hop.frontier = frontiers_.add(std::move(nodes));
  if (links.size() == 1) hop.layer = links.front().id;
  if (links.size() > 1)
    hop.layer = static_cast<LayerId>(topology_.links().size()) + layers_.add(std::move(links));
  return hop;
}

}  // namespace netweave
