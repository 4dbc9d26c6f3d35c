#include "net/trees/tree_planner.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <tuple>

#include "net/topologies/server.hpp"
#include "net/trees/atp_search.hpp"
#include "net/trees/tree_search.hpp"

namespace netweave {
namespace {

std::vector<HostId> sorted(std::span<const HostId> hosts) {
  std::vector<HostId> copy(hosts.begin(), hosts.end());
  std::ranges::sort(copy);
  if (std::ranges::adjacent_find(copy) != copy.end())
    throw std::logic_error("a tree names a host twice");
  return copy;
}

}  // namespace

TreePlanner::TreePlanner(const FabricPlan& fabric, const FaultPlan& faults, bool servers_multicast,
                         TreeTable& table, std::uint64_t seed)
    : fabric_(fabric),
      topology_(fabric.topology()),
      servers_multicast_(servers_multicast),
      table_(table),
      atp_(fabric, table, seed),
      down_until_(topology_.links().size()),
      loads_(topology_.links().size()),
      port_holders_(topology_.links().size()),
      trees_at_(topology_.nodes().size()) {
  table_.vertex_counts.resize(topology_.nodes().size());
  for (const LinkFault& fault : faults.links) {
    if (fault.effect == LinkFault::Effect::down && fault.period.from == 0) note_outage(fault);
  }
}

LinkId TreePlanner::opposite_of(LinkId link) const {
  return topology_.link_id(topology_.links()[link].dst, topology_.links()[link].dst_port);
}

void TreePlanner::note_outage(const LinkFault& fault) {
  for (const LinkId link : {fault.link, opposite_of(fault.link)})
    down_until_[link] = std::max(down_until_[link], fault.period.until);
}

std::optional<std::uint32_t> TreePlanner::add(const Request& request) {
  return lay(request, kNoId);
}

void TreePlanner::finish(const FaultPlan& faults, const Settings& reconvergence) {
  divide_slots(0);
  plan_rebuilds(faults, reconvergence);
}

std::optional<std::uint32_t> TreePlanner::lay(const Request& request, std::uint32_t replaced) {
  const std::vector<HostId> sources = sorted(request.sources);
  const std::vector<HostId> destinations = sorted(request.destinations);
  if (sources.empty() || destinations.empty()) return std::nullopt;
  std::vector<HostId> hosts;
  std::ranges::set_union(sources, destinations, std::back_inserter(hosts));

  const bool is_in_server = std::ranges::all_of(
      hosts, [&](HostId host) { return fabric_.share_a_server(hosts.front(), host); });
  Needs needs{request.reservation, sources.size() > 1};
  // Under ATP, every host but the server is a worker.
  HostId server = kNoId;
  if (replaced != kNoId) {
    const Tree& old = table_.trees[replaced];
    needs.payload = old.payload;
    needs.recovers = old.recovers;
    if (old.is_atp()) server = table_.members[table_.atp_trees[old.atp].server].host;
  } else if (needs.adds && !is_in_server && sources == destinations) {
    server = atp_.next_server(request.reservation, hosts);
  } else if (needs.adds && !is_in_server && destinations.size() == 1) {
    server = destinations.front();
  }
  std::vector<Link> links;
  if (server != kNoId) links = lay_for_atp(hosts, server, needs);
  const bool is_atp = !links.empty();
  if (!is_atp && (server == kNoId || replaced == kNoId)) {
    links =
        is_in_server ? lay_in_server(hosts, {sources, destinations}) : lay_in_network(hosts, needs);
  }
  if (links.empty() || has_shared_nic(links)) return std::nullopt;

  const auto row = static_cast<std::uint32_t>(table_.trees.size());
  Tree& tree = enter({sources, destinations}, links);
  tree.is_in_server = is_in_server;
  tree.needs_receipts = sources != destinations;
  claims_.push_back({request.reservation, request.header});
  if (is_atp) atp_.enter(request.reservation, server, replaced);
  if (is_in_server) {
    tree.payload = fabric_.scale_up_unit();
  } else {
    fit_to_switches(request, links, tree);
  }
  hold(row, 1);
  return row;
}

// Where a server has several switches, a tree takes the one whose links work, and have the fewest
// trees so far.
std::vector<Link> TreePlanner::lay_in_server(std::span<const HostId> hosts,
                                             const Request& request) const {
  if (!servers_multicast_) return {};
  const Routes& routes = fabric_.server_routes();
  const auto switch_at = [&](PortId port) { return topology_.links_from(hosts.front())[port].dst; };
  const auto down_to = [&](NodeId node, HostId host) -> const Link& {
    return topology_.links_from(node)[routes.next_hops(node, host).front()];
  };
  const auto crowding = [&](PortId port) {
    const NodeId node = switch_at(port);
    std::tuple<bool, int, int> rank;
    if (topology_.is_host(node)) return rank;
    auto& [has_dead_link, most, all] = rank;
    std::vector<int> loads;
    for (const HostId host : request.sources)
      loads.push_back(loads_[topology_.link_id(host, down_to(node, host).dst_port)]);
    for (const HostId host : request.destinations)
      loads.push_back(loads_[topology_.link_id(node, down_to(node, host).src_port)]);
    has_dead_link =
        std::ranges::any_of(hosts, [&](HostId host) { return is_down(down_to(node, host)); });
    most = std::ranges::max(loads);
    all = std::reduce(loads.begin(), loads.end());
    return rank;
  };
  const NodeId root =
      switch_at(std::ranges::min(routes.next_hops(hosts.front(), hosts.front()), {}, crowding));
  if (topology_.is_host(root)) return {};  // a mesh
  std::vector<Link> links;
  for (const HostId host : hosts) {
    if (is_down(down_to(root, host))) return {};
    links.push_back(down_to(root, host));
  }
  return links;
}

std::vector<Link> TreePlanner::lay_in_network(std::span<const HostId> hosts,
                                              const Needs& needs) const {
  const auto end_cost = [&](NodeId node, PortId port) -> std::int64_t {
    if (topology_.is_host(node) || is_nic(node)) return 0;
    return switch_cost(node, needs) < 0 ? -1 : port_cost(node, port, needs.reservation);
  };
  const auto link_cost = [&](const Link& link) -> std::int64_t {
    if (is_down(link)) return -1;
    const auto [least, most] =
        std::minmax({end_cost(link.src, link.src_port), end_cost(link.dst, link.dst_port)});
    return least < 0 ? -1 : most;
  };
  return find_tree(topology_, hosts,
                   {link_cost, [&](NodeId node) { return switch_cost(node, needs); }});
}

std::vector<Link> TreePlanner::lay_for_atp(std::span<const HostId> hosts, HostId server,
                                           const Needs& needs) const {
  const auto can_add = [&](NodeId node) {
    const Aggregation* aggregation = aggregation_at(node);
    return aggregation != nullptr && aggregation->pool > 0 &&
           aggregation->payload.value_or(kForever) >= needs.payload;
  };
  const auto link_cost = [&](const Link& link) -> std::int64_t {
    return is_down(link) ? -1 : loads_[topology_.link_id(link.dst, link.dst_port)];
  };
  return find_atp_tree(topology_, {hosts, server, can_add, link_cost});
}

// A NIC that GPUs share passes packets on, but cannot add them.
bool TreePlanner::has_shared_nic(std::span<const Link> links) const {
  std::vector<NodeId> nics;
  for (const Link& link : links) {
    if (is_nic(link.src)) nics.push_back(link.src);
  }
  std::ranges::sort(nics);
  return std::ranges::adjacent_find(nics) != nics.end();
}

bool TreePlanner::is_nic(NodeId node) const {
  const NodeSpec& spec = topology_.nodes()[node];
  return spec.server != kNoId && spec.tier == kNicTier;
}

const Aggregation* TreePlanner::aggregation_at(NodeId node) const {
  const std::optional<Aggregation>& aggregation = fabric_.model_of(node).aggregation;
  return aggregation && !topology_.is_host(node) && !is_nic(node) ? &*aggregation : nullptr;
}

// A reservation keeps to what it has; a new one goes where there are fewest. A switch with a pool
// adds only for ATP's trees, but copies for any.
std::int64_t TreePlanner::switch_cost(NodeId node, const Needs& needs) const {
  const Aggregation* aggregation = aggregation_at(node);
  if (aggregation == nullptr || (aggregation->pool > 0 && needs.adds) ||
      aggregation->payload.value_or(kForever) < needs.payload ||
      (needs.recovers && !aggregation->recovers))
    return -1;
  const Holders& held = trees_at_[node];
  if (const auto own = held.find(needs.reservation); own != held.end())
    return aggregation->slots && own->second >= *aggregation->slots ? -1 : 0;
  return std::ssize(held) < aggregation->trees ? std::ssize(held) + 1 : -1;
}

std::int64_t TreePlanner::port_cost(NodeId node, PortId port, std::uint64_t reservation) const {
  const Holders& holders = port_holders_[topology_.link_id(node, port)];
  if (holders.contains(reservation)) return 0;
  return std::ssize(holders) < aggregation_at(node)->trees_per_port ? std::ssize(holders) + 1 : -1;
}

// The request's hosts are sorted.
Tree& TreePlanner::enter(const Request& request, std::span<const Link> links) {
  std::vector<TreeVertex>& vertices = table_.vertices;
  std::vector<TreeMember>& members = table_.members;
  const auto id = static_cast<std::uint32_t>(table_.trees.size());
  Tree tree{.first_member = static_cast<std::uint32_t>(members.size()),
            .first_vertex = static_cast<std::uint32_t>(vertices.size())};
  std::map<NodeId, std::uint32_t> vertex_at;
  const auto add_vertex = [&](NodeId node, TreeAddress parent) {
    vertices.push_back({.node = node,
                        .tree = id,
                        .index_at_switch = table_.vertex_counts[node]++,
                        .parent = parent});
    return vertex_at[node] = tree.first_vertex + tree.vertices++;
  };

  add_vertex(links.front().src, {});
  for (const Link& link : links) {
    const std::uint32_t above = vertex_at.at(link.src);
    const TreeAddress parent{link.dst_port, above,
                             static_cast<std::uint32_t>(vertices[above].branches.size())};
    TreeVertex::Branch branch{.child = {.port = link.src_port}};
    if (topology_.is_host(link.dst)) {
      branch.has_sources = std::ranges::binary_search(request.sources, link.dst);
      branch.has_destinations = std::ranges::binary_search(request.destinations, link.dst);
      branch.child.index = tree.first_member + tree.members++;
      members.push_back({link.dst, id, branch.has_sources, branch.has_destinations, parent});
    } else {
      branch.child.index = add_vertex(link.dst, parent);
    }
    vertices[above].branches.push_back(branch);
  }

  for (std::size_t row = vertices.size(); row-- > tree.first_vertex;) {
    TreeVertex& vertex = vertices[row];
    for (const TreeVertex::Branch& branch : vertex.branches) {
      vertex.sources += branch.has_sources ? 1 : 0;
      vertex.destinations += branch.has_destinations ? 1 : 0;
    }
    if (vertex.is_root()) continue;
    TreeVertex::Branch& above = vertices[vertex.parent.index].branches[vertex.parent.branch];
    above.has_sources = vertex.sources > 0;
    above.has_destinations = vertex.destinations > 0;
  }
  return table_.trees.emplace_back(tree);
}

// Under ATP, the switches between the hosts' own only pass packets on.
void TreePlanner::fit_to_switches(const Request& request, std::span<const Link> links, Tree& tree) {
  tree.payload = request.mtu;
  tree.recovers = true;
  for (TreeVertex& vertex : std::span(table_.vertices).subspan(tree.first_vertex)) {
    const Aggregation* aggregation = aggregation_at(vertex.node);
    if (aggregation == nullptr || (tree.is_atp() && !vertex.is_root() && vertex.groups == 0))
      continue;
    vertex.latency = aggregation->latency;
    tree.payload = std::min(tree.payload, aggregation->payload.value_or(request.mtu));
    tree.recovers &= aggregation->recovers;
  }
  claims_.back().slots_wanted = 2 * slots_to_fill(tree, links, tree.payload + request.header);
}

std::vector<LinkId> TreePlanner::links_of(std::uint32_t row) const {
  const Tree& tree = table_.trees[row];
  std::vector<LinkId> links;
  for (const TreeVertex& vertex :
       std::span(table_.vertices).subspan(tree.first_vertex, tree.vertices)) {
    for (const TreeVertex::Branch& branch : vertex.branches)
      links.push_back(topology_.link_id(vertex.node, branch.child.port));
  }
  return links;
}

void TreePlanner::hold(std::uint32_t row, int step) {
  const Tree& tree = table_.trees[row];
  const auto count = [&, reservation = claims_[row].reservation](Holders& holders) {
    holders[reservation] += step;
    if (holders[reservation] == 0) holders.erase(reservation);
  };
  const bool reserves = !tree.is_in_server && !tree.is_atp();
  for (const TreeVertex& vertex :
       std::span(table_.vertices).subspan(tree.first_vertex, tree.vertices)) {
    if (reserves && aggregation_at(vertex.node) != nullptr) count(trees_at_[vertex.node]);
    for (const TreeVertex::Branch& branch : vertex.branches) {
      const LinkId down = topology_.link_id(vertex.node, branch.child.port);
      if (reserves) {
        count(port_holders_[down]);
        count(port_holders_[opposite_of(down)]);
        continue;
      }
      if (branch.has_destinations) loads_[down] += step;
      if (branch.has_sources) loads_[opposite_of(down)] += step;
    }
  }
}

std::int64_t TreePlanner::slots_to_fill(const Tree& tree, std::span<const Link> links,
                                        Bytes packet) const {
  std::map<NodeId, Time> round_trip;  // from the root
  Time longest = 0;
  Time slowest_packet = 1;
  for (const Link& link : links) {
    const Aggregation* aggregation = aggregation_at(link.src);
    const Time sending = time_for(packet + link.spec.frame_overhead, link.spec.rate);
    const Time step = (2 * (link.spec.delay + sending + fabric_.latency_of(link.src))) +
                      (aggregation != nullptr ? aggregation->latency : 0);
    const Time total = round_trip[link.src] + step;
    round_trip[link.dst] = total;
    longest = std::max(longest, total);
    slowest_packet = std::max(slowest_packet, sending);
  }
  // The answer waits for the receipts, or for the parameter server.
  if (tree.is_atp()) longest += fabric_.nic().latency;
  return divide_up(longest * (tree.needs_receipts || tree.is_atp() ? 2 : 1), slowest_packet);
}

void TreePlanner::divide_slots(std::uint32_t first_row) {
  for (std::uint32_t row = first_row; row < table_.trees.size(); ++row) {
    Tree& tree = table_.trees[row];
    const Claim& claim = claims_[row];
    if (tree.is_atp()) {
      atp_.size(row, claim.slots_wanted);
      continue;
    }
    for (const TreeVertex& vertex :
         std::span(table_.vertices).subspan(tree.first_vertex, tree.vertices)) {
      const Aggregation* aggregation = aggregation_at(vertex.node);
      if (aggregation == nullptr) continue;
      const std::int64_t share =
          aggregation->slots ? *aggregation->slots / trees_at_[vertex.node].at(claim.reservation)
                             : claim.slots_wanted;
      tree.slots = tree.slots == 0 ? share : std::min(tree.slots, share);
    }
  }
}

}  // namespace netweave
