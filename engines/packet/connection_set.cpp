#include "engines/packet/connection_set.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "engines/cluster_network.hpp"
#include "net/circuits/circuit_wait.hpp"

namespace netweave {

namespace {

PathFacts path_facts(const FabricPlan& fabric, const TransportProfile& profile, HostId src,
                     HostId dst) {
  const std::vector<Hop> hops = fabric.best_hops(src, dst);
  const auto payload = static_cast<double>(profile.facts.mtu);
  double rate = kFastestRate;
  Time delay = 0;
  const int ports = fabric.nic_ports(src, dst).count;
  for (const Hop& hop : hops) {
    // Even without spraying, a collective's other connections use the host's other ports.
    const double links = &hop == hops.data() ? hop.links : ports;
    const double efficiency =
        payload / (payload + static_cast<double>(profile.header + hop.overhead));
    rate = std::min(rate, static_cast<double>(hop.rate) * links * efficiency);
    delay += hop.transit;
  }
  if (fabric.share_a_server(src, dst)) return {std::llround(rate), delay};
  return {std::min<Rate>(std::llround(rate), fabric.pcie_limit(src, dst).value_or(kFastestRate)),
          delay + (2 * fabric.nic().latency) + fabric.entry_wait(src, dst) +
              mean_circuit_wait(fabric, src, dst)};
}

}  // namespace

class ConnectionSet::PacketNetwork final : public ClusterNetwork {
 public:
  PacketNetwork(ConnectionSet& traffic, std::uint32_t workload, Intercept intercept)
      : ClusterNetwork(traffic.cluster_, workload),
        traffic_(traffic),
        intercept_(std::move(intercept)),
        traffic_class_(static_cast<int>(settings().integer("class"))),
        logs_messages_(settings().config().find("message_rows") != nullptr &&
                       settings().flag("message_rows")) {}

  [[nodiscard]] PathFacts path(HostId src, HostId dst) const override {
    require_route(src, dst);
    return path_facts(traffic_.fabric_, profile_between(src, dst), src, dst);
  }

  [[nodiscard]] std::unique_ptr<CallService> call_service(const Settings& job) override {
    auto library = std::make_unique<Library>(job, *this);
    return intercept_ ? intercept_(std::move(library)) : std::move(library);
  }

  ConnectionId connect(const ConnectionRequest& asked) override {
    const bool is_in_server = traffic_.fabric_.share_a_server(asked.src, asked.dst);
    const ConnectionRequest request = is_in_server ? asked : with_borrowed_nics(asked);
    require_route(request.src, request.dst);
    std::vector<Connection>& connections = traffic_.table_.connections;
    const TransportProfile& profile = profile_between(request.src, request.dst);
    const auto [queue_pairs, turns] =
        is_in_server ? QueuePairs{} : queue_pairs_for(request, profile);
    require_room(queue_pairs);
    const auto traffic_class =
        static_cast<std::uint8_t>(request.traffic_class.value_or(traffic_class_));
    use_classes(traffic_class, profile.reply_class(traffic_class));
    for (std::uint8_t qp = 0; qp < queue_pairs; ++qp) {
      connections.push_back({.src = request.src,
                             .dst = request.dst,
                             .src_borrower = request.src == asked.src ? kNoId : asked.src,
                             .dst_borrower = request.dst == asked.dst ? kNoId : asked.dst,
                             .tag = request.tag,
                             .workload = workload_,
                             .serial = next_serial(request.src, is_in_server || request.is_control),
                             .traffic_class = traffic_class,
                             .qp_index = qp,
                             .qp_count = queue_pairs,
                             .turns = turns,
                             .is_in_server = is_in_server,
                             .is_control = request.is_control,
                             .flow_bytes = request.flow_bytes.value_or(kNever),
                             .label = request.label});
    }
    const auto id = static_cast<ConnectionId>(connections.size() - queue_pairs);
    if (logs_messages_ && !request.is_control) {
      traffic_.table_.logs.resize(id);
      traffic_.table_.logs.push_back(std::make_unique<MessageLog>());
    }
    return id;
  }

  std::vector<ConnectionId> connect_tree(const TreeRequest& request) override {
    require_room(std::ssize(request.sources));
    if (!traffic_.trees_)
      traffic_.trees_ = std::make_unique<TreeSet>(cluster_.scenario, traffic_.fabric_,
                                                  traffic_.transports_, traffic_.table_);
    const auto traffic_class = static_cast<std::uint8_t>(traffic_class_);
    std::vector<ConnectionId> sources = traffic_.trees_->connect(request, workload_, traffic_class);
    if (!sources.empty())
      use_classes(traffic_class, traffic_.table_.trees.trees.back().blank.traffic_class);
    return sources;
  }

  void run_on(HostId host, std::unique_ptr<Agent> agent) override {
    traffic_.placements_.push_back({host, workload_, std::move(agent)});
  }
  void attach_made(HostId host, const AgentMaker& make) override {
    if (!cluster_.split.ranks().are_several()) {
      attach(host, make());
    } else if (cluster_.variant.only_workload.value_or(workload_) == workload_) {
      run_on(host, nullptr);
      traffic_.makers_.push_back(make);
    }
  }

  void enable_signals() override { traffic_.uses_signals_ = true; }

 private:
  struct QueuePairs {
    std::uint8_t count = 1;
    std::uint8_t turns = 1;
  };

  ConnectionRequest with_borrowed_nics(ConnectionRequest request) {
    if (!request.may_borrow_nics) return request;
    const Topology& topology = traffic_.fabric_.topology();
    for (HostId* end : {&request.src, &request.dst}) {
      const HostId own = std::exchange(*end, lender_of(*end));
      if (own == *end || std::exchange(traffic_.table_.has_borrowers, true)) continue;
      cluster_.scenario.warn(
          "faults",
          fmt::format("collectives use the NIC of {} for {}, whose own is never up{}",
                      topology.name(*end), topology.name(own),
                      cluster_.nic_lenders.size() > 1 ? ", and likewise for others" : ""));
    }
    return request;
  }
  void require_room(std::int64_t connections) const {
    if (std::ssize(traffic_.table_.connections) + connections <= traffic_.most_connections_) return;
    settings().fail("", fmt::format("the scenario needs more than the limit of {} connections",
                                    traffic_.most_connections_));
  }
  [[nodiscard]] QueuePairs queue_pairs_for(const ConnectionRequest& request,
                                           const TransportProfile& profile) const {
    constexpr int kMostQueuePairs = 128;
    int parts = 1;
    if (request.splits_over_ports && request.src != request.dst) {
      const NicPorts ports = traffic_.fabric_.nic_ports(request.src, request.dst);
      if (!profile.spreads_over(ports)) parts = std::min(ports.count, kMostQueuePairs);
    }
    const int of_a_port =
        std::min(request.queue_pairs.value_or(profile.paths.queue_pairs), kMostQueuePairs / parts);
    return {static_cast<std::uint8_t>(of_a_port * parts),
            static_cast<std::uint8_t>(request.takes_turns ? of_a_port : 1)};
  }
  // Connections that carry data into the network get consecutive serials, so that they take a NIC's
  // ports in turn. All others are numbered separately.
  std::uint32_t next_serial(HostId src, bool is_local_or_control) {
    constexpr std::uint32_t kFirstOther = 1U << 30U;
    Serials& next = traffic_.serials_[src];
    return is_local_or_control ? kFirstOther + next.other++ : next.data++;
  }
  void use_classes(std::uint8_t traffic_class, std::uint8_t reply_class) {
    traffic_.facts_.classes |= class_bit(traffic_class);
    traffic_.facts_.data_classes |= class_bit(traffic_class);
    traffic_.facts_.classes |= class_bit(reply_class);
  }
  void require_route(HostId src, HostId dst) const {
    const FabricPlan& fabric = traffic_.fabric_;
    if (src == dst || fabric.share_a_server(src, dst) || fabric.network().connects(src, dst))
      return;
    settings().fail("", fmt::format("{} cannot reach {}: {}", fabric.topology().name(src),
                                    fabric.topology().name(dst),
                                    fabric.network().circuits() != nullptr
                                        ? "topology.circuits never sets a circuit that joins them"
                                        : "no cable or run of switches joins them"));
  }
  [[nodiscard]] const TransportProfile& profile_between(HostId src, HostId dst) const {
    return traffic_.transports_.outline(workload_, src, dst);
  }

  ConnectionSet& traffic_;
  Intercept intercept_;
  int traffic_class_;
  bool logs_messages_;
};

ConnectionSet::ConnectionSet(Cluster& cluster, std::int64_t most_connections)
    : cluster_(cluster),
      most_connections_(most_connections),
      fabric_(cluster.plan),
      transports_(fabric_, table_),
      nics_(fabric_, cluster.scenario.integer("seed")),
      serials_(fabric_.topology().nodes().size()) {
  const Settings& scenario = cluster.scenario;
  table_.seed = scenario.integer("seed");
  table_.nics = &nics_;
  table_.signal_delay = scenario.time("signal_delay");
  table_.counters = HostCounters::of(scenario.section("transport"));
  for (const WorkloadEntry& entry : cluster.workloads)
    transports_.add_workload(scenario, entry.settings);
}

std::unique_ptr<Network> ConnectionSet::network_for(std::uint32_t workload, Intercept intercept) {
  return std::make_unique<PacketNetwork>(*this, workload, std::move(intercept));
}

void ConnectionSet::keep_own_agents(const Split& split) {
  const std::vector<Network::AgentMaker> makers = std::move(makers_);
  auto maker = makers.begin();
  for (auto& [host, workload, agent] : placements_) {
    if (agent) continue;
    if (split.is_here(host)) agent = (*maker)();
    ++maker;
  }
  std::erase_if(placements_, [&](const Placement& each) { return !split.is_here(each.host); });
}

const TrafficFacts& ConnectionSet::gather_facts(const FaultPlan& faults) {
  transports_.leave_out_dead_links(faults, cluster_.scenario.section("reconvergence"));
  transports_.assign_profiles(facts_);
  if (trees_) trees_->finish(faults, cluster_.scenario.section("reconvergence"));
  std::int64_t rows = 0;
  for (Connection& qp : table_.connections) {
    if (!qp.is_control) qp.row = qp.qp_index == 0 ? rows++ : rows - 1;
    if (!qp.is_in_server && !qp.is_control) nics_.add_queue_pair(qp.src, qp.dst);
  }
  for (const SwitchModel* model : fabric_.switch_models()) {
    if (model->trim_size == 0) continue;
    if ((facts_.data_classes & class_bit(kControlClass)) != 0) {
      model->settings.warn(
          "overflow",
          "data in class 7 fills the queue that its trimmed headers need, so they are dropped too");
    }
    facts_.classes |= class_bit(kControlClass);
    facts_.smallest_packet = std::min(facts_.smallest_packet, model->trim_size);
  }
  return facts_;
}

void ConnectionSet::set_timers(const Fabric& fabric, const FaultPlan& faults) {
  transports_.set_timers(fabric, faults);
  if (trees_) trees_->set_timers();
}

}  // namespace netweave
