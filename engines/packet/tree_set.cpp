#include "engines/packet/tree_set.hpp"

#include "core/format.hpp"
#include "core/io/yaml.hpp"
#include "engines/fault_planning.hpp"

namespace netweave {
namespace {

bool servers_multicast(const Settings& topology) {
  return topology.has("server") && topology.section("server").flag("multicast");
}

// Returns the header size without in-band telemetry, which trees do not carry. Slots are counted by
// the bytes that fill them, so in the network no packet may be empty.
Bytes header_of(const TransportProfile& base, bool is_in_server) {
  return std::max<Bytes>(base.settings.size("header"), is_in_server ? 0 : 1);
}

}  // namespace

TreeSet::TreeSet(const Settings& scenario, const FabricPlan& fabric, TransportSet& transports,
                 ConnectionTable& table)
    : fabric_(fabric),
      transports_(transports),
      table_(table),
      planner_(fabric, with_scenario_faults({}, scenario, fabric.topology()),
               servers_multicast(scenario.section("topology")), table.trees, table.seed) {}

std::vector<ConnectionId> TreeSet::connect(const TreeRequest& request, std::uint32_t workload,
                                           std::uint8_t traffic_class) {
  const HostId first = request.sources.front();
  HostId remote = first;
  for (const auto* hosts : {&request.sources, &request.destinations}) {
    for (const HostId host : *hosts) {
      if (remote == first && are_joined_by_network(first, host)) remote = host;
    }
  }
  const TransportProfile& base = transports_.outline(workload, first, remote);
  const std::optional<std::uint32_t> id =
      planner_.add({.sources = request.sources,
                    .destinations = request.destinations,
                    .reservation = (std::uint64_t{workload} << 32U) | request.reservation,
                    .mtu = base.facts.mtu,
                    .header = header_of(base, false)});
  if (!id) return {};
  Tree& tree = table_.trees.trees[*id];
  const std::uint32_t profile = profile_for(tree, workload, base);
  expect_traffic(tree, workload);

  std::map<HostId, std::uint32_t> rows;
  for (std::uint32_t row = tree.first_member; row < tree.first_member + tree.members; ++row)
    rows[table_.trees.members[row].host] = row;
  std::vector<ConnectionId> connections;
  for (const HostId host : request.sources) {
    connections.push_back(static_cast<ConnectionId>(table_.connections.size()));
    table_.trees.members[rows.at(host)].connection = connections.back();
    table_.connections.push_back({.src = host,
                                  .dst = table_.trees.vertices[tree.first_vertex].node,
                                  .tag = request.tag,
                                  .workload = workload,
                                  .profile = profile,
                                  .traffic_class = traffic_class,
                                  .is_in_server = tree.is_in_server,
                                  .tree_member = rows.at(host)});
  }
  tree.data_class = traffic_class;
  tree.blank.wire_bytes = static_cast<std::uint32_t>(base.settings.size("ack"));
  tree.blank.traffic_class = base.reply_class(traffic_class);
  tree.blank.extension = kNoId;
  tree.blank.connection = connections.front();
  warn_if_lossy(tree);
  return connections;
}

bool TreeSet::are_joined_by_network(HostId one, HostId other) const {
  return one != other && !fabric_.share_a_server(one, other) &&
         fabric_.network().connects(one, other);
}

// A tree's links are among those between each of its members and the next.
void TreeSet::expect_traffic(const Tree& tree, std::uint32_t workload) {
  const auto members = std::span(table_.trees.members).subspan(tree.first_member, tree.members);
  for (std::size_t index = 1; index < members.size(); ++index) {
    if (are_joined_by_network(members[index - 1].host, members[index].host))
      transports_.expect_tree(workload, members[index - 1].host, members[index].host);
  }
}

void TreeSet::warn_if_lossy(const Tree& tree) const {
  const SwitchModel& root = fabric_.model_of(table_.trees.vertices[tree.first_vertex].node);
  if (tree.recovers || (root.flow_control.lossless & class_bit(tree.data_class)) != 0) return;
  root.settings.warn("aggregation",
                     fmt::format("class {} is lossy, and a tree that loses a packet fails; use "
                                 "flow control, or the kind 'switchml' or 'atp'",
                                 tree.data_class));
}

std::uint32_t TreeSet::profile_for(const Tree& tree, std::uint32_t workload,
                                   const TransportProfile& base) {
  const std::tuple key(workload, tree.is_in_server, tree.payload, tree.recovers, tree.is_atp());
  if (const auto known = source_profiles_.find(key); known != source_profiles_.end())
    return known->second.row;
  const std::string keys = fmt::format("{{mtu: {}, header: {}, cc: none}}", tree.payload,
                                       header_of(base, tree.is_in_server));
  SourceProfile source{{Settings(parse_yaml(keys, {}), "transport"), base.route, {}},
                       static_cast<std::uint32_t>(table_.profiles.size())};
  auto& [profile, row] = source_profiles_.emplace(key, std::move(source)).first->second;
  // A tree keeps its packets in order, so one that is overtaken has been lost somewhere.
  profile.recovery = {.is_selective = true, .reorder_window = tree.recovers ? 0 : kForever};
  table_.profiles.push_back(&profile);
  return row;
}

void TreeSet::finish(const FaultPlan& faults, const Settings& reconvergence) {
  planner_.finish(faults, reconvergence);
  table_.tree_ends.resize(table_.trees.members.size());
}

void TreeSet::set_timers() {
  constexpr Time kAtpTimeout = 200 * kMicrosecond;
  for (auto& [key, source] : source_profiles_) {
    const auto [workload, is_in_server, payload, recovers, is_atp] = key;
    if (!recovers) continue;
    // The tree's hosts resend in software, so the queue pair's timer does not apply.
    RetransmissionTimer& timer = source.profile.timer;
    const TransportProfile& longest = transports_.longest(workload);
    timer = longest.queue_timer;
    timer.retries = std::max(1, timer.retries);
    if (!is_atp || longest.settings.has("rto")) continue;
    // A collision can leave a sum waiting for a resend, so ATP does not wait for queues to drain.
    const Time duration = timer.retry_duration();
    timer.timeout = std::max(kAtpTimeout, 3 * longest.facts.round_trip);
    while (timer.retry_duration() < duration / 2) ++timer.retries;
  }
}

}  // namespace netweave
