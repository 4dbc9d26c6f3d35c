#include "app/simulation/workload_set.hpp"

#include <algorithm>

#include "app/simulation/locality.hpp"
#include "core/format.hpp"
#include "core/io/yaml.hpp"

namespace netweave {

class WorkloadSet::Registrar final : public Network {
 public:
  Registrar(WorkloadSet& traffic, const Settings& settings, std::uint64_t seed)
      : traffic_(traffic),
        topology_(traffic.fabric_.topology()),
        settings_(settings),
        workload_(static_cast<std::uint32_t>(traffic.jobs_.size())),
        traffic_class_(static_cast<int>(settings.integer("class"))),
        seed_(seed),
        logs_messages_(settings.config().find("message_rows") != nullptr &&
                       settings.flag("message_rows")) {}

  [[nodiscard]] std::span<const HostId> hosts() const override { return topology_.hosts(); }
  [[nodiscard]] Rate host_rate(HostId host) const override {
    if (topology_.links_from(host).empty())
      settings_.fail("", topology_.name(host) + " has no link");
    return topology_.links_from(host).front().spec.rate;
  }
  [[nodiscard]] HostPlace place(HostId host) const override {
    return place_of(traffic_.fabric_, host);
  }
  [[nodiscard]] PathFacts path(HostId src, HostId dst) const override {
    require_route(src, dst);
    return path_facts(traffic_.fabric_, profile_between(src, dst), src, dst);
  }
  [[nodiscard]] std::uint64_t seed() const override { return seed_; }
  [[nodiscard]] bool is_taken(HostId host) const override { return traffic_.is_taken_[host]; }
  void take(HostId host) override { traffic_.is_taken_[host] = true; }

  ConnectionId connect(const ConnectionRequest& request) override {
    const bool is_in_server = traffic_.fabric_.share_a_server(request.src, request.dst);
    require_route(request.src, request.dst);
    std::vector<Connection>& connections = traffic_.table_.connections;
    const TransportProfile& profile = profile_between(request.src, request.dst);
    const auto lanes = static_cast<std::uint8_t>(
        is_in_server ? 1 : request.queue_pairs.value_or(profile.paths.queue_pairs));
    require_room(lanes);
    const auto traffic_class =
        static_cast<std::uint8_t>(request.traffic_class.value_or(traffic_class_));
    use_class(traffic_class, profile);
    for (std::uint8_t lane = 0; lane < lanes; ++lane) {
      connections.push_back({.src = request.src,
                             .dst = request.dst,
                             .tag = request.tag,
                             .workload = workload_,
                             .serial = traffic_.connections_from_[request.src]++,
                             .traffic_class = traffic_class,
                             .lane = lane,
                             .lanes = lanes,
                             .is_in_server = is_in_server,
                             .is_control = request.is_control,
                             .flow_bytes = request.flow_bytes.value_or(kNever),
                             .label = request.label});
    }
    const auto id = static_cast<ConnectionId>(connections.size() - lanes);
    if (logs_messages_ && !request.is_control) {
      traffic_.table_.logs.resize(id);
      traffic_.table_.logs.push_back(std::make_unique<MessageLog>());
    }
    return id;
  }

  std::vector<ConnectionId> connect_tree(const TreeRequest& request) override {
    require_room(std::ssize(request.sources));
    if (!traffic_.trees_)
      traffic_.trees_ =
          std::make_unique<TreeSet>(traffic_.scenario_, traffic_.fabric_, traffic_.table_);
    const auto traffic_class = static_cast<std::uint8_t>(traffic_class_);
    std::vector<ConnectionId> sources = traffic_.trees_->connect(request, workload_, traffic_class);
    if (!sources.empty())
      use_class(traffic_class, traffic_.table_.profile_of(traffic_.table_.connections.back()));
    return sources;
  }

  void attach(HostId host, std::unique_ptr<Agent> agent) override {
    traffic_.placements_.push_back({host, workload_, std::move(agent)});
  }
  void enable_signals() override { traffic_.uses_signals_ = true; }

 private:
  void require_room(std::int64_t connections) const {
    if (std::ssize(traffic_.table_.connections) + connections <= kMostConnections) return;
    settings_.fail("", fmt::format("the scenario needs more than the limit of {} connections",
                                   kMostConnections));
  }
  void use_class(std::uint8_t traffic_class, const TransportProfile& profile) {
    traffic_.facts_.classes |= class_bit(traffic_class);
    traffic_.facts_.data_classes |= class_bit(traffic_class);
    traffic_.facts_.classes |= class_bit(profile.reply_class(traffic_class));
  }
  void require_route(HostId src, HostId dst) const {
    const FabricPlan& fabric = traffic_.fabric_;
    if (src == dst || fabric.share_a_server(src, dst) || fabric.network().connects(src, dst))
      return;
    settings_.fail("", fmt::format("{} cannot reach {}: no cable or run of switches joins them",
                                   topology_.name(src), topology_.name(dst)));
  }
  [[nodiscard]] const TransportProfile& profile_between(HostId src, HostId dst) const {
    return traffic_.fabric_.share_a_server(src, dst) ? *traffic_.scale_up_
                                                     : *traffic_.table_.profiles[workload_];
  }

  WorkloadSet& traffic_;
  const Topology& topology_;
  const Settings& settings_;
  std::uint32_t workload_;
  int traffic_class_;
  std::uint64_t seed_;
  bool logs_messages_;
};

WorkloadSet::WorkloadSet(const Settings& scenario, const FabricPlan& fabric)
    : scenario_(scenario),
      fabric_(fabric),
      connections_from_(fabric.topology().nodes().size()),
      is_taken_(connections_from_.size()) {
  table_.seed = scenario.integer("seed");
  table_.signal_delay = scenario.time("signal_delay");
  if (fabric.has_scale_up()) {
    // The links' rates are of payload, and their credits are all the control that is needed.
    const std::string keys =
        fmt::format("{{mtu: {}, header: 0, ack: 16, ack_every: 1GiB, ack_delay: 1ms, cc: none}}",
                    fabric.scale_up_unit());
    scale_up_ =
        std::make_unique<TransportProfile>(Settings(parse_yaml(keys, {}), "transport"), fabric);
    table_.scale_up = scale_up_.get();
  }
  const std::vector<Settings> workloads = scenario.sections("workloads");
  if (workloads.empty()) scenario.fail("workloads", "is empty; there is nothing to simulate");
  for (const Settings& settings : workloads) {
    std::string name = settings.has("name") ? settings.text("name")
                                            : fmt::format("{}{}", settings.kind(), jobs_.size());
    if (std::ranges::find(jobs_, name, &Job::name) != jobs_.end()) {
      settings.fail("name", fmt::format("two workloads are named '{}'", name));
    }
    table_.profiles.push_back(
        &profile_for((settings.has("transport") ? settings : scenario).section("transport")));
    // By name, so that a named workload keeps its traffic when others are added before it.
    Registrar network(*this, settings, combine(mix(table_.seed), name));
    std::unique_ptr<Workload> workload =
        settings.make<WorkloadMaker>(static_cast<Network&>(network));
    jobs_.push_back({std::move(name), settings, std::move(workload)});
  }
  gather_facts();
}

const TransportProfile& WorkloadSet::profile_for(const Settings& transport) {
  for (const auto& profile : profiles_) {
    if (profile->settings.path() == transport.path()) return *profile;
  }
  return *profiles_.emplace_back(std::make_unique<TransportProfile>(transport, fabric_));
}

void WorkloadSet::gather_facts() {
  facts_.smallest_packet = kLinkFrameBytes;
  for (const auto& profile : profiles_) {
    facts_.round_trip = std::max(facts_.round_trip, profile->facts.round_trip);
    facts_.largest_packet =
        std::max({facts_.largest_packet, profile->facts.mtu + profile->header, profile->ack});
    facts_.smallest_packet = std::min({facts_.smallest_packet, profile->header, profile->ack});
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
  facts_.receivers_grant_credit = std::ranges::all_of(
      profiles_, [](const auto& profile) { return profile->cc.credit.has_value(); });
  facts_.host_rate = kFastestRate;
  for (const HostId host : fabric_.topology().hosts()) {
    if (const Rate rate = fabric_.line_rate(host, false); rate > 0)
      facts_.host_rate = std::min(facts_.host_rate, rate);
  }
}

void WorkloadSet::set_timeouts(const Fabric& fabric, const FaultPlan& faults) {
  double slowdown = 1;
  const auto allow_for = [&](Rate healthy, Rate faulty) {
    if (faulty > 0)
      slowdown = std::max(slowdown, static_cast<double>(healthy) / static_cast<double>(faulty));
  };
  for (const LinkFault& fault : faults.links)
    allow_for(fabric.topology().links()[fault.link].spec.rate, fault.rate);
  for (const ReceiverFault& fault : faults.receivers)
    allow_for(fabric_.line_rate(fault.host, false), fault.rate);
  for (const auto& profile : profiles_) profile->set_timeout(fabric.longest_wait(false), slowdown);
  if (scale_up_) scale_up_->set_timeout(fabric.longest_wait(true), slowdown);
  if (trees_) trees_->finish();
}

Time WorkloadSet::patience() const {
  Time longest = 0;
  for (const auto& profile : profiles_) {
    // A sender that waits for credit tries once more, and that try is as long as all the others.
    longest = std::max(longest, profile->patience() * (profile->cc.credit ? 2 : 1));
  }
  return longest;
}

}  // namespace netweave
