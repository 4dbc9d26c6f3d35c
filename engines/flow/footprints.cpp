// The part of FluidFabric that turns payloads into footprints.
#include <algorithm>
#include <cmath>

#include "engines/flow/fluid_fabric.hpp"
#include "net/circuits/circuit_table.hpp"

namespace netweave {
namespace {

// A message costs the packet engine its credit, two acknowledgements and its ranks' steps.
constexpr double kPacketsLikeAMessage = 4;

// A pipe's connection for credits follows that for its data. Between servers each message earns
// one, which is counted on the path of the acknowledgements.
bool earns_credits(const Connection& qp, const ConnectionTable& table) {
  const auto next =
      static_cast<std::size_t>(&qp - table.connections.data()) + qp.qp_count - qp.qp_index;
  return !qp.is_in_server && next < table.connections.size() && table.connections[next].is_control;
}

// The links that share a host's PCIe with this one, itself included, if that is slower than they
// are. Each has an even share of it, so traffic on any of them is counted evenly on all.
std::vector<LinkId> links_sharing_pcie(const FabricPlan& plan, const Link& link) {
  const Topology& topology = plan.topology();
  std::vector<LinkId> links;
  const NodeId host = topology.is_host(link.src) ? link.src : link.dst;
  if (!topology.is_host(host) || topology.is_scale_up(link) || !plan.pcie_limit(host)) return links;
  for (const Link& out : topology.links_from(host)) {
    if (topology.is_scale_up(out)) continue;
    links.push_back(host == link.src ? topology.link_id(host, out.src_port)
                                     : topology.link_id(out.dst, out.dst_port));
  }
  return links;
}

}  // namespace

void FluidFabric::Sums::add(PoolId pool, double bytes) {
  if (bytes <= 0) return;
  if (bytes_[pool] == 0) used_.push_back(pool);
  bytes_[pool] += bytes;
}

void FluidFabric::Sums::absorb_shared(Sums& other) {
  std::erase_if(other.used_, [&](PoolId pool) {
    if (bytes_[pool] == 0) return false;
    bytes_[pool] += std::exchange(other.bytes_[pool], 0);
    return true;
  });
}

std::vector<Load> FluidFabric::Sums::take(std::uint32_t classes, std::uint32_t class_index) {
  std::vector<Load> loads;
  loads.reserve(used_.size());
  std::ranges::sort(used_);
  for (const PoolId pool : used_)
    loads.push_back(
        {(pool * classes) + class_index, static_cast<float>(std::exchange(bytes_[pool], 0))});
  used_.clear();
  return loads;
}

Footprint FluidFabric::footprint_of(std::span<const Payload> payloads, Bytes chunk) {
  if (world_.plan.longest_detour() > 0 && payloads.size() == 1) {
    if (const std::optional<double> detoured = detours_of_flows(payloads.front().connection))
      return footprint_of(payloads, chunk, *detoured);
  }
  return with_best_detours(payloads, chunk).first;
}

// Routers that watch their queues send as much by detours as helps. One circuit of many may be left
// with a very small share.
std::pair<Footprint, double> FluidFabric::with_best_detours(std::span<const Payload> payloads,
                                                            Bytes chunk) {
  constexpr double kStep = 0.125;
  constexpr double kLeastGain = 0.98;
  constexpr int kHalvings = 3;
  const double least_direct = world_.plan.topology().circuits() != nullptr ? 1.0 / 256 : kStep;
  std::pair best(footprint_of(payloads, chunk, 0), 0.0);
  if (world_.plan.longest_detour() == 0 || best.first.network_bytes == 0) return best;
  while (1 - best.second > least_direct) {
    const double detoured = best.second + std::min(kStep, (1 - best.second) / 2);
    Footprint other = footprint_of(payloads, chunk, detoured);
    if (other.link_time > kLeastGain * best.first.link_time) break;
    best = {std::move(other), detoured};
  }
  if (best.second == 0 || world_.plan.topology().circuits() == nullptr) return best;
  // Circuits are all about as full at the best share, so a step beside it costs several percent.
  double step = std::min(kStep, 1 - best.second);
  for (int halving = 0; halving < kHalvings; ++halving) {
    step /= 2;
    for (const double detoured : {best.second - step, best.second + step}) {
      Footprint other = footprint_of(payloads, chunk, detoured);
      if (other.link_time >= best.first.link_time) continue;
      best = {std::move(other), detoured};
      break;
    }
  }
  return best;
}

// Each flow alone would detour nearly all its data, and so take twice the circuits that it needs.
// Flows that start together therefore get the share that is best for them all.
std::optional<double> FluidFabric::detours_of_flows(ConnectionId id) {
  const Connection& connection = world_.traffic.table().connections[id];
  if (world_.plan.topology().circuits() == nullptr || !connection.is_flow()) return std::nullopt;
  const auto [entry, is_new] = detours_of_flows_.try_emplace(connection.workload);
  if (!is_new) return entry->second;
  const Outlook outlook = world_.workloads[connection.workload].workload->outlook();
  if (outlook.last_start > 0 || world_.traffic.uses_signals()) return std::nullopt;
  std::vector<Payload> all;
  for (const Demand& demand : outlook.demands) {
    const Connection& each = world_.traffic.table().connections[demand.connection];
    if (each.src != each.dst) all.push_back({demand.connection, demand.bytes});
  }
  return entry->second = with_best_detours(all, kForever).second;
}

Footprint FluidFabric::footprint_of(std::span<const Payload> payloads, Bytes chunk,
                                    double detoured) {
  const std::span<const Connection> all = world_.traffic.table().connections;
  Footprint footprint;
  footprint.has_detours = detoured > 0;
  if (payloads.empty()) return footprint;
  double total = 0;
  for (const auto& [id, user_bytes, framing] : payloads) {
    const Connection& first = all[id];
    const double bytes = std::max(1.0, static_cast<double>(user_bytes + framing) / first.qp_count);
    footprint.largest = std::max(footprint.largest, bytes);
    if (!first.is_in_server) footprint.network_bytes += static_cast<double>(user_bytes);
    if (first.is_of_tree()) {
      add_tree(first, bytes, footprint);
      continue;
    }
    for (const Connection& qp : all.subspan(id, first.qp_count)) {
      add_connection(qp, bytes, std::max<Bytes>(1, chunk / first.qps_per_turn()), detoured,
                     footprint);
      total += bytes;
    }
  }
  footprint.delay /= std::max(total, 1.0);
  footprint.reply_delay /= std::max(total, 1.0);

  const auto index = static_cast<std::uint32_t>(
      std::ranges::find(classes_, all[payloads.front().connection].traffic_class) -
      classes_.begin());
  data_.absorb_shared(replies_);
  footprint.loads = data_.take(static_cast<std::uint32_t>(classes_.size()), index);
  footprint.replies = replies_.take(static_cast<std::uint32_t>(classes_.size()), index);
  footprint.voqs = voqs_.take(footprint.loads, static_cast<std::uint32_t>(classes_.size()));
  for (const Load& load : footprint.loads)
    footprint.link_time = std::max(footprint.link_time, load.amount / pool(pool_of(load)).capacity);
  for (const auto* loads : {&footprint.loads, &footprint.replies}) {
    for (const Load& load : *loads) footprint.faults.add(pool(pool_of(load)).faults);
  }
  return footprint;
}

void FluidFabric::add_connection(const Connection& qp, double bytes, Bytes chunk, double detoured,
                                 Footprint& footprint) {
  using Way = RouteTracer::Way;
  const TransportProfile& profile = world_.traffic.table().profile_of(qp);
  const double messages = std::ceil(bytes / static_cast<double>(chunk));
  const double packets =
      messages * std::ceil(bytes / messages / static_cast<double>(profile.facts.mtu));
  const double credits =
      earns_credits(qp, world_.traffic.table()) ? messages / qp.qps_per_turn() : 0;
  const double wire_bytes = bytes + (packets * static_cast<double>(profile.header)) +
                            (credits * static_cast<double>(profile.ack));
  const auto add_data = [&](Way way, double share) {
    if (share == 0) return;
    footprint.delay +=
        bytes * share * add_route(qp, way, {packets * share, wire_bytes * share}, footprint);
    voqs_.add(route_, qp.traffic_class, wire_bytes * share, *tracer_, *pools_);
    for (const RouteTracer::Share& layer : route_.layers)
      footprint.hops += share * layer.share * (packets + (kPacketsLikeAMessage * messages));
  };
  if (!qp.is_in_server && !is_scale_out_free())
    footprint.delay += bytes * static_cast<double>(2 * world_.plan.nic().latency);
  if (!is_scale_out_free())
    footprint.delay +=
        bytes * static_cast<double>(world_.plan.entry_wait(qp.src, qp.dst, qp.traffic_class));
  add_data(Way::data, 1 - detoured);
  add_data(Way::data_by_detours, detoured);

  const double acks = std::clamp(
      wire_bytes / static_cast<double>(std::max<Bytes>(1, profile.ack_every)), messages, packets);
  const Train replies{acks + credits,
                      (acks * static_cast<double>(profile.ack)) +
                          (credits * static_cast<double>(kClearToSendBytes + profile.header))};
  footprint.reply_delay += bytes * add_route(qp, Way::replies, replies, footprint);
}

double FluidFabric::add_route(const Connection& qp, RouteTracer::Way way, Train train,
                              Footprint& footprint) {
  const FabricPlan& plan = world_.plan;
  const bool is_reply = way == RouteTracer::Way::replies;
  Sums& sums = is_reply ? replies_ : data_;
  tracer_->trace(qp, way, route_);
  footprint.faults.has_outage |= route_.has_dead_end && !is_scale_out_free();
  const auto full_packet = static_cast<double>(world_.traffic.table().profile_of(qp).facts.packet);
  const double packet =
      std::min(is_reply ? train.wire_bytes / train.packets : full_packet, train.wire_bytes);
  double delay = 0;
  double slowest = 0;
  const auto link_at = [&](std::size_t hop) -> const Link& {
    return plan.topology().links()[tracer_->first_link(route_.layers[hop].id)];
  };
  for (std::size_t hop = 0; hop < route_.layers.size(); ++hop) {
    const LayerId layer = route_.layers[hop].id;
    const double share = route_.layers[hop].share;
    const Link& link = link_at(hop);
    if (is_free(link)) continue;
    const Bytes mean_frame =
        link.spec.frame_overhead + static_cast<Bytes>(train.wire_bytes / train.packets);
    const auto overhead =
        static_cast<double>(link.spec.frame_overhead + link.spec.cells.overhead(mean_frame));
    const double bytes = share * (train.wire_bytes + (train.packets * overhead));
    double time_for_a_byte = 0;
    const auto add = [&](PoolId id, double part) {
      sums.add(id, bytes * part);
      time_for_a_byte = std::max(time_for_a_byte, share * part / pool(id).capacity);
    };
    if (const std::vector<LinkId> ports = links_sharing_pcie(plan, link); ports.size() > 1) {
      for (const LinkId port : ports)
        add(pools_->pool_of(port), 1 / static_cast<double>(ports.size()));
      // A connection on one port is still no faster than that port.
      if (tracer_->is_one_link(layer) && !is_reply) {
        footprint.link_time =
            std::max(footprint.link_time, time_for(bytes, static_cast<double>(link.spec.rate)));
      }
    } else {
      pools_->for_each_pool(layer, add);
    }

    const auto rate = static_cast<double>(link.spec.rate);
    // A switch cannot cut through to a faster link.
    const bool speeds_up =
        hop + 1 < route_.layers.size() && link_at(hop + 1).spec.rate > link.spec.rate;
    const auto head = static_cast<double>(speeds_up ? 0 : plan.cut_through_at(link.dst, link));
    const double awaited = head > 0 ? std::min(head, packet) : packet + overhead;
    delay += share * (static_cast<double>(link.spec.delay + plan.latency_of(link.dst)) +
                      time_for(awaited, rate));
    if (is_circuit(plan.topology(), link))
      delay += share * plan.topology().circuits()->mean_wait(link);
    slowest = std::max(slowest, std::min(time_for(awaited, rate), awaited * time_for_a_byte));
  }
  // The footprint's link time holds a packet's time in the slowest pool. That is less than its time
  // on one of the pool's links, over which it cannot be spread.
  if (!is_reply) return std::max(0.0, delay - slowest);
  // The reply to a short last packet waits behind the one before.
  return delay + (train.packets > 1 ? slowest : 0);
}

// The tree's first source also brings the links above the hosts.
void FluidFabric::add_tree(const Connection& source, double bytes, Footprint& footprint) {
  const ConnectionTable& table = world_.traffic.table();
  const Topology& topology = world_.plan.topology();
  const TreeMember& member = table.trees.members[source.tree_member];
  const Tree& tree = table.trees.trees[member.tree];
  const double packets = std::ceil(bytes / static_cast<double>(tree.payload));
  const double wire_bytes =
      bytes + (packets * static_cast<double>(table.profile_of(source).header));
  const auto add = [&](NodeId node, PortId port) {
    if (is_free(topology.links_from(node)[port])) return;
    data_.add(pools_->pool_of(topology.link_id(node, port)), wire_bytes);
    footprint.hops += packets * (tree.is_in_server ? kPacketsLikeAMessage : 1);
  };
  // An ATP server keeps its own part, and sends only an all-reduce's sums in its place.
  const bool is_server =
      tree.is_atp() && table.trees.atp_trees[tree.atp].server == source.tree_member;
  if (!is_server || !tree.needs_receipts) add(member.host, member.parent.port);
  if (member.connection != tree.blank.connection) return;
  for (const TreeVertex& vertex :
       std::span(table.trees.vertices).subspan(tree.first_vertex, tree.vertices)) {
    if (!vertex.is_root() && vertex.sources > 0) add(vertex.node, vertex.parent.port);
    for (const TreeVertex::Branch& branch : vertex.branches) {
      if (branch.has_destinations) add(vertex.node, branch.child.port);
    }
  }
}

}  // namespace netweave
