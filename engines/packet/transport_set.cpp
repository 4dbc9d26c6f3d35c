#include "engines/packet/transport_set.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/format.hpp"
#include "core/io/yaml.hpp"
#include "core/same_value.hpp"
#include "net/circuits/circuit_table.hpp"

namespace netweave {
namespace {

// Scale-up links' rates count only payload, and their credits make congestion control unnecessary.
// A GPU stripes each transfer over all its links, as NVLink does.
std::unique_ptr<TransportProfile> scale_up_profile(const FabricPlan& fabric) {
  constexpr Bytes kAck = 16;
  const int ports = fabric.most_scale_up_ports();
  const Bytes mtu = divide_up(fabric.scale_up_unit(), ports);
  const std::string keys = fmt::format(
      "{{mtu: {}, header: 0, ack: {}, ack_every: 1GiB, ack_delay: 1ms, cc: none, auto_rto: "
      "queues{}}}",
      mtu, kAck,
      ports > 1 ? ", paths: spray, recovery: {kind: selective, loss_detection: timer}" : "");
  return std::make_unique<TransportProfile>(Settings(parse_yaml(keys, {}), "transport"),
                                            within_a_server(fabric, mtu + kAck), NetworkFacts{});
}

QueuePairTimer timer_of(const Settings& workload, const Settings& transport) {
  QueuePairTimer timer;
  if (workload.config().find("nccl") == nullptr) return timer;
  const Settings nccl = workload.section("nccl");
  if (nccl.has("NCCL_IB_TIMEOUT")) {
    timer.timeout = ib_timeout(nccl.integer("NCCL_IB_TIMEOUT"));
    for (const char* key : {"rto", "auto_rto"})
      transport.if_unread(key, "nccl.NCCL_IB_TIMEOUT sets the timeout");
  }
  if (nccl.has("NCCL_IB_RETRY_CNT")) {
    timer.retries = static_cast<int>(nccl.integer("NCCL_IB_RETRY_CNT"));
    transport.if_unread("retries", "nccl.NCCL_IB_RETRY_CNT sets their number");
  }
  return timer;
}

// Connections that compete need the same constants to get equal shares. But one that crosses a
// country must not make its local neighbours as slow to react as it is.
Time shared_round_trip(Time own, Time longest_beside) {
  constexpr Time kOfACluster = 20 * kMicrosecond;
  return std::clamp(longest_beside, own, std::max(kOfACluster, 3 * own));
}

}  // namespace

TransportSet::TransportSet(const FabricPlan& fabric, ConnectionTable& table)
    : fabric_(fabric), table_(table), survey_(fabric) {
  network_.switches_mark = std::ranges::any_of(
      fabric.switch_models(), [](const SwitchModel* model) { return model->settings.has("ecn"); });
  if (!fabric.has_scale_up()) return;
  scale_up_ = scale_up_profile(fabric);
  table.profiles.push_back(scale_up_.get());
}

void TransportSet::add_workload(const Settings& scenario, const Settings& workload) {
  const Settings settings = (workload.has("transport") ? workload : scenario).section("transport");
  const QueuePairTimer timer = timer_of(workload, settings);
  const auto known = std::ranges::find_if(transports_, [&](const Transport& transport) {
    return transport.settings.path() == settings.path() && transport.timer == timer;
  });
  if (known != transports_.end()) {
    of_workload_.push_back(&*known);
    return;
  }
  const Bytes bytes = settings.size("mtu") + settings.size("header") + settings.size("ack");
  Transport& added = transports_.emplace_back(Transport{settings, timer, bytes});
  if (settings.text("scale_to") == "fabric") added.whole_network = whole_network(fabric_, bytes);
  of_workload_.push_back(&added);
}

const TransportProfile& TransportSet::outline(std::uint32_t workload, HostId src, HostId dst) {
  if (fabric_.share_a_server(src, dst)) return *scale_up_;
  Transport& transport = *of_workload_[workload];
  if (!transport.outline) {
    const Bytes bytes = transport.packet_and_reply;
    const RouteFacts route = transport.whole_network || src == dst ? whole_network(fabric_, bytes)
                                                                   : survey_.facts(src, dst, bytes);
    transport.outline =
        std::make_unique<TransportProfile>(transport.settings.unrecorded(), route, network_);
  }
  return *transport.outline;
}

void TransportSet::expect_tree(std::uint32_t workload, HostId one, HostId other) {
  of_workload_[workload]->tree_paths.emplace_back(one, other);
}

// Returns the connections that cross the network, sorted by destination, the order in which
// RouteSurvey is quickest.
std::vector<ConnectionId> TransportSet::network_connections() const {
  const auto crosses = [](const Connection& connection) {
    return !connection.is_in_server && !connection.is_of_tree() && connection.qp_index == 0 &&
           connection.src != connection.dst;
  };
  std::vector<std::size_t> next(fabric_.topology().nodes().size() + 1);
  for (const Connection& connection : table_.connections) {
    if (crosses(connection)) ++next[connection.dst + 1];
  }
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<ConnectionId> sorted(next.back());
  for (ConnectionId id = 0; id < table_.connections.size(); ++id) {
    if (crosses(table_.connections[id])) sorted[next[table_.connections[id].dst]++] = id;
  }
  return sorted;
}

Time TransportSet::enter(const Transport& transport, HostId src, HostId dst) {
  const Time round_trip = survey_.round_trip(src, dst, transport.packet_and_reply);
  if (!transport.whole_network) survey_.enter(src, dst, round_trip);
  return round_trip;
}

std::uint32_t TransportSet::row_between(Transport& transport, HostId src, HostId dst) {
  if (transport.whole_network) return row_of(transport, *transport.whole_network);
  RouteFacts route = survey_.facts(src, dst, transport.packet_and_reply);
  route.round_trip = shared_round_trip(
      route.round_trip, survey_.longest_beside(src, dst, transport.packet_and_reply));
  return row_of(transport, route);
}

std::uint32_t TransportSet::row_of(Transport& transport, const RouteFacts& route) {
  const auto [entry, is_new] =
      transport.rows.try_emplace(route, static_cast<std::uint32_t>(table_.profiles.size()));
  if (is_new) table_.profiles.push_back(nullptr);
  return entry->second;
}

void TransportSet::leave_out_dead_links(const FaultPlan& faults, const Settings& reconvergence) {
  FaultPlan lasting;
  std::ranges::copy_if(faults.links, std::back_inserter(lasting.links),
                       [](const LinkFault& fault) { return fault.period.is_whole_run(); });
  auto routes = std::make_unique<LiveRoutes>(fabric_.topology(), fabric_.network(),
                                             fabric_.network_routes(), lasting, reconvergence);
  if (!routes->are_intact()) survey_.prefer(std::move(routes));
}

void TransportSet::assign_profiles(TrafficFacts& facts) {
  const std::span<Connection> all = table_.connections;
  const std::vector<ConnectionId> crossing = network_connections();
  for (const ConnectionId id : crossing) {
    const Time round_trip = enter(*of_workload_[all[id].workload], all[id].src, all[id].dst);
    for (Connection& qp : all.subspan(id, all[id].qp_count)) qp.base_rtt = round_trip;
  }
  for (const Transport& transport : transports_) {
    for (const auto& [one, other] : transport.tree_paths) enter(transport, one, other);
    if (transport.whole_network) survey_.enter_everywhere(transport.whole_network->round_trip);
  }
  network_.oversubscription = fabric_.oversubscription(survey_.round_trips());

  for (const ConnectionId id : crossing) {
    const std::uint32_t row =
        row_between(*of_workload_[all[id].workload], all[id].src, all[id].dst);
    for (Connection& qp : all.subspan(id, all[id].qp_count)) qp.profile = row;
  }
  for (Transport& transport : transports_) make_profiles(transport);
  for (Connection& connection : all) {
    if (connection.src == connection.dst && !connection.is_in_server)
      connection.profile = of_workload_[connection.workload]->rows.begin()->second;
  }
  find_ecn_users(crossing);
  add_facts(facts);
  survey_.shrink();
}

void TransportSet::make_profiles(Transport& transport) {
  for (const auto& [one, other] : transport.tree_paths) row_between(transport, one, other);
  // A transport gets a profile even if nothing crosses the network, so that its keys are checked
  // and shown.
  if (transport.rows.empty()) row_of(transport, whole_network(fabric_, transport.packet_and_reply));
  for (const auto& [route, row] : transport.rows) {
    // Only the shortest and longest paths record their automatic values, which shows the range.
    const bool is_shown =
        transport.profiles.empty() || transport.profiles.size() + 1 == transport.rows.size();
    table_.profiles[row] = &transport.profiles.emplace_back(
        is_shown ? transport.settings : transport.settings.unrecorded(), route, network_);
  }
}

// Finds which default ECN curves apply to each link. One workload's congestion control must not
// lower the curve of ports that only other workloads use.
void TransportSet::find_ecn_users(std::span<const ConnectionId> crossing) {
  constexpr std::size_t kMostCurves = 32;
  const auto curve_of = [](const Transport& transport) { return transport.profiles.back().cc.ecn; };
  bool all_agree = true;
  for (const Transport& transport : transports_) {
    const std::optional<EcnDefaults> curve = curve_of(transport);
    all_agree &= curve == curve_of(transports_.front());
    if (curve && std::ranges::count(ecn_defaults_, *curve) == 0 &&
        ecn_defaults_.size() < kMostCurves)
      ecn_defaults_.push_back(*curve);
  }
  if (all_agree) return;
  ecn_users_.resize(survey_.round_trips().size());
  for (std::size_t user = 0; user < ecn_defaults_.size(); ++user) {
    RouteSurvey own(fabric_);
    for (const ConnectionId id : crossing) {
      const Connection& connection = table_.connections[id];
      if (curve_of(*of_workload_[connection.workload]) == ecn_defaults_[user])
        own.enter(connection.src, connection.dst, 1);
    }
    for (LinkId link = 0; link < ecn_users_.size(); ++link) {
      if (own.round_trips()[link] != 0) ecn_users_[link] |= 1U << user;
    }
  }
}

void TransportSet::add_facts(TrafficFacts& facts) {
  facts.smallest_packet = kLinkFrameBytes;
  facts.receivers_grant_credit = true;
  for (const Transport& transport : transports_) {
    for (const TransportProfile& profile : transport.profiles) {
      facts.round_trip = std::max(facts.round_trip, profile.facts.round_trip);
      facts.largest_packet =
          std::max({facts.largest_packet, profile.facts.mtu + profile.header, profile.ack});
      facts.smallest_packet = std::min({facts.smallest_packet, profile.header, profile.ack});
    }
    facts.receivers_grant_credit &= transport.profiles.back().cc.receiver.has_value();
  }
  // Controls of one kind share the first one's program, or each packet would meet it twice.
  std::map<std::string, Config> settings_by_kind;
  for (const Transport& transport : transports_) {
    const CongestionScheme& scheme = transport.profiles.back().cc;
    if (!scheme.program) continue;
    const Settings control = transport.settings.section("cc");
    const auto [first, is_new] = settings_by_kind.try_emplace(control.kind(), control.config());
    if (is_new) programs_.push_back(scheme.program);
    if (scheme.program_takes_settings && !is_same(first->second, control.config())) {
      control.fail("", fmt::format("differs from another workload's '{}', but a switch runs one "
                                   "program for both; give them the same settings",
                                   control.kind()));
    }
  }
  facts.programs = programs_;
  facts.host_rate = kFastestRate;
  for (const Link& link : fabric_.network().links()) {
    if (fabric_.network().is_host(link.src) && has_traffic(link))
      facts.host_rate = std::min(facts.host_rate, link.spec.rate);
  }
  facts.round_trips = survey_.round_trips();
  facts.ecn_defaults = ecn_defaults_;
  facts.ecn_users = ecn_users_;
}

bool TransportSet::has_traffic(const Link& link) const {
  return survey_.round_trips()[fabric_.topology().link_id(link.src, link.src_port)] != 0;
}

double TransportSet::worst_slowdown(const FaultPlan& faults) const {
  const Topology& topology = fabric_.topology();
  double slowdown = 1;
  const auto allow_for = [&](const Link& link, Rate faulty) {
    if (faulty > 0 && (has_traffic(link) || topology.is_in_server(link))) {
      slowdown =
          std::max(slowdown, static_cast<double>(link.spec.rate) / static_cast<double>(faulty));
    }
  };
  for (const LinkFault& fault : faults.links) allow_for(topology.links()[fault.link], fault.rate);
  for (const ReceiverFault& fault : faults.receivers) {
    for (const Link& link : fabric_.network().links_from(fault.host)) allow_for(link, fault.rate);
  }
  if (const CircuitTable* circuits = topology.circuits()) {
    double least_duty = 1;
    for (const CircuitCable& cable : circuits->cables)
      least_duty = std::min(least_duty, circuits->duty(cable));
    slowdown /= least_duty;
  }
  return slowdown;
}

void TransportSet::set_timers(const Fabric& fabric, const FaultPlan& faults) {
  const double slowdown = worst_slowdown(faults);
  for (Transport& transport : transports_) {
    for (TransportProfile& profile : transport.profiles)
      profile.set_timer(fabric.longest_wait(profile.route, false), slowdown, transport.timer);
  }
  if (scale_up_) scale_up_->set_timer(fabric.longest_wait(scale_up_->route, true), slowdown, {});
}

const TransportProfile& TransportSet::longest(std::uint32_t workload) const {
  return of_workload_[workload]->profiles.back();
}

bool TransportSet::has_given_timeout(std::uint32_t workload) const {
  const Transport& transport = *of_workload_[workload];
  return transport.timer.timeout || transport.settings.has("rto");
}

Time TransportSet::retry_duration() const {
  Time longest = 0;
  for (const Transport& transport : transports_) {
    for (const TransportProfile& profile : transport.profiles) {
      const bool is_endless = profile.timer.timeout == kForever;
      const Time own = (is_endless ? profile.queue_timer : profile.timer).retry_duration();
      // A sender that waits for credit tries once more, and that try is as long as all the others.
      longest = std::max(longest, own * (profile.cc.receiver ? 2 : 1));
    }
  }
  return longest;
}

}  // namespace netweave
