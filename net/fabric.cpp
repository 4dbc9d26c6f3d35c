#include "net/fabric.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "core/format.hpp"
#include "core/parallel.hpp"
#include "core/quantity.hpp"
#include "core/ranks/rank_windows.hpp"
#include "net/circuits/gated_switch.hpp"
#include "net/graph_lanes.hpp"
#include "net/partition.hpp"
#include "net/switch/overrides.hpp"
#include "net/trees/aggregating_switch.hpp"
#include "net/trees/atp_switch.hpp"

namespace netweave {
namespace {

constexpr int kHopsAroundFailures = 4;
// About the timeout that InfiniBand NICs are usually given.
constexpr Time kLongestCreditDrain = 64 * kMillisecond;

bool is_earlier(const LinkEvent& one, const LinkEvent& other) {
  return std::tie(one.time, one.link) < std::tie(other.time, other.link);
}

// Unlike a link's id, it stays the same when nodes or other links are added.
std::uint64_t identity(const Topology& topology, const Link& link) {
  const auto earlier_twins =
      std::ranges::count(topology.links_from(link.src).first(link.src_port), link.dst, &Link::dst);
  return combine(combine(earlier_twins, topology.name(link.src)), topology.name(link.dst));
}

Time loop_of(const FabricPlan& plan, const Link& link) {
  return (2 * link.spec.delay) + plan.latency_of(link.src) + plan.latency_of(link.dst);
}

void take_credits(PortSpec& spec, const FlowControl& control, const TrafficFacts& traffic) {
  spec.credits = control.credits_for(spec.rate, spec.loop, traffic);
  spec.credit_block = control.credit_block;
  spec.costliest_packet = control.costliest_packet(traffic);
}

void add_impairments(const Topology& topology, const Fabric::Part& part,
                     std::vector<Wiring>& wirings) {
  const auto impair = [&](const LinkFault& fault) {
    const Link& link = topology.links()[fault.link];
    if (!part.is_built[link.src]) return;
    auto& impairment = wirings[link.src].details[link.src_port].impairment;
    if (!impairment)
      impairment =
          std::make_unique<Impairment>(Random(part.loss_seed, identity(topology, link), "loss"));
    impairment->add(fault);
    if (fault.scales_thresholds)
      wirings[link.src].details[link.src_port].threshold_rate = fault.rate;
    wirings[link.src].ports[link.src_port].is_plain = false;
  };
  for (const Wiring& wiring : wirings) {
    for (const PortDetail& detail : wiring.details) {
      const LinkId link = detail.spec.link;
      const LinkSpec& spec = topology.links()[link].spec;
      if (spec.loss > 0 || spec.cells.is_used()) impair({.link = link, .probability = spec.loss});
      if (spec.bit_error_rate > 0) {
        impair({.link = link,
                .effect = LinkFault::Effect::bit_errors,
                .probability = spec.bit_error_rate});
      }
    }
  }
  std::ranges::for_each(part.faults.links, impair);
}

}  // namespace

Fabric::Fabric(const FabricPlan& plan, const TrafficFacts& traffic, const FaultPlan& faults,
               const Settings& reconvergence, std::uint64_t seed, const TreeTable& trees,
               const HostFactory& make_host, Split split, int threads)
    : plan_(plan),
      seed_(seed),
      live_routes_(std::make_shared<LiveRoutes>(plan.topology(), plan.network(),
                                                plan.network_routes(), faults, reconvergence)),
      split_(std::move(split)),
      partition_(partition_of_rank(netweave::partition(plan), split_)),
      plan_of_(topology().nodes().size()),
      extension_{static_cast<std::size_t>(std::max(0, plan.most_hops() - 1) +
                                          (live_routes_->ever_change() ? kHopsAroundFailures : 0))},
      extension_pool_(extension_.bytes()) {
  traffic_ = traffic;
  channels_ = plan_graph_lanes(plan, *live_routes_, traffic_);
  for (const LinkFault& fault : faults.links) {
    if (fault.scales_thresholds) threshold_rates_[fault.link] = fault.rate;
  }
  std::vector<bool> is_built(plan_of_.size());
  for (NodeId node = 0; node < is_built.size(); ++node) is_built[node] = split_.is_here(node);
  check_credits();
  build(traffic_, {std::move(is_built), faults, live_routes_, trees, seed}, make_host, threads);
  list_fault_events(faults);
  check_later_overrides();
}

Fabric::Fabric(const Fabric& whole, const TrafficFacts& traffic, const Part& part,
               const HostFactory& make_host)
    : plan_(whole.plan_),
      seed_(whole.seed_),
      live_routes_(part.routes),
      partition_(restricted(whole.partition_, part.is_built)),
      plan_of_(whole.plan_of_),
      extension_(whole.extension_),
      extension_pool_(extension_.bytes()) {
  build(traffic, part, make_host, 1);
}

// By name, so that a node that is added elsewhere changes none of its draws.
std::uint64_t Fabric::seed_of(NodeId node) const { return combine(seed_, topology().name(node)); }

void Fabric::check_credits() const {
  std::set<std::tuple<const SwitchModel*, Rate, Time, Time, bool>> known;
  for (const Link& link : topology().links()) {
    const SwitchModel& far = plan_.model_at(topology().links_from(link.dst)[link.dst_port]);
    if (far.flow_control.kind != FlowControl::Kind::credit) continue;
    const Time round_trip = traffic_.round_trips[topology().link_id(link.src, link.src_port)];
    PortSpec spec{.rate = link.spec.rate, .loop = loop_of(plan_, link)};
    if (!known.insert({&far, spec.rate, spec.loop, round_trip, topology().is_scale_up(link)})
             .second)
      continue;
    take_credits(spec, far.flow_control, on_link(link, traffic_.at_port(round_trip)));
    const Settings settings = far.settings.section("flow_control");
    if (spec.credits < spec.costliest_packet) {
      settings.fail("credits",
                    "must hold at least one packet of " + format_size(spec.costliest_packet));
    }
    settings.note("credits",
                  fmt::format("{} at {}", format_size(spec.credits), format_rate(spec.rate)));
  }
}

void Fabric::build(const TrafficFacts& traffic, const Part& part, const HostFactory& make_host,
                   int threads) {
  std::vector<Wiring> wirings(topology().nodes().size());
  for_each_in_parallel(wirings.size(), threads, [&](std::size_t node) {
    if (part.is_built[node]) wirings[node] = wire(static_cast<NodeId>(node), traffic);
  });
  add_impairments(topology(), part, wirings);

  const SwitchArchitecture* architecture = plan_.architecture();
  const auto make_switch = architecture != nullptr ? architecture->switches(part.faults, partition_)
                                                   : SwitchArchitecture::SwitchFactory();
  devices_.resize(wirings.size());
  for (NodeId node = 0; node < wirings.size(); ++node) {
    if (!part.is_built[node]) {
      // The timeouts of all hosts follow from the sizes of all switches.
      if (plan_of_[node] == nullptr && !topology().is_host(node))
        plan_switch(wire_for_sizes(node), seen_by(node, traffic));
      continue;
    }
    Wiring& wiring = wirings[node];
    if (topology().is_host(node)) {
      devices_[node] = make_host(std::move(wiring), routes());
      continue;
    }
    const SwitchModel& model = plan_.model_of(node);
    const TrafficFacts seen = seen_by(node, traffic);
    if (plan_of_[node] == nullptr) plan_switch(wiring, seen);
    const SwitchPlan& sizes = *plan_of_[node];
    const bool is_routed =
        node < plan_.network().nodes().size() && !plan_.network().links_from(node).empty();
    const Routes& own_routes =
        is_routed || !plan_.is_scale_up(node) ? routes() : plan_.server_routes();
    if (make_switch && topology().nodes()[node].server == kNoId) {
      devices_[node] =
          make_switch(std::move(wiring), model, sizes, own_routes, seen, seed_of(node));
    } else if (needs_gates(topology(), node, part.faults, part.trees)) {
      devices_[node] = std::make_unique<GatedSwitch>(std::move(wiring), model, sizes, own_routes,
                                                     seen, seed_of(node), part.faults.links);
    } else if (part.trees.vertex_counts.empty() || part.trees.vertex_counts[node] == 0) {
      devices_[node] = std::make_unique<Switch>(std::move(wiring), model, sizes, own_routes, seen,
                                                seed_of(node));
    } else if (!part.trees.atp_trees.empty()) {
      devices_[node] = std::make_unique<AtpSwitch>(std::move(wiring), model, sizes, own_routes,
                                                   seen, seed_of(node), part.trees);
    } else {
      devices_[node] = std::make_unique<AggregatingSwitch>(
          std::move(wiring), model, sizes, own_routes, seen, seed_of(node), part.trees);
    }
  }
}

TrafficFacts Fabric::seen_by(NodeId node, TrafficFacts traffic) const {
  if (plan_.is_scale_up(node))
    traffic.largest_packet = std::max(traffic.largest_packet, plan_.scale_up_unit());
  return traffic;
}

TrafficFacts Fabric::on_link(const Link& link, TrafficFacts traffic) const {
  if (topology().is_scale_up(link))
    traffic.largest_packet = std::max(traffic.largest_packet, plan_.scale_up_unit());
  return traffic;
}

Wiring Fabric::wire(NodeId node, const TrafficFacts& traffic) const {
  const auto links = topology().links_from(node);
  Wiring wiring{node, std::vector<Port>(links.size()), std::vector<PortDetail>(links.size())};
  for (const Link& link : links) {
    const SwitchModel& own = plan_.model_at(link);
    const SwitchModel& far = plan_.model_at(topology().links_from(link.dst)[link.dst_port]);
    const bool leads_to_host = topology().is_host(link.dst);
    const Time transit = link.spec.delay + plan_.latency_of(link.dst);
    PortSpec& spec = wiring.details[link.src_port].spec = {
        .link = topology().link_id(node, link.src_port),
        .rate = link.spec.rate,
        .delay = link.spec.delay,
        .loop = loop_of(plan_, link),
        .peer_cut_through = plan_.cut_through_at(link.dst, link),
        .frame_overhead = link.spec.frame_overhead,
        .retries = std::min(own.link_retries, far.link_retries),
        .cells = link.spec.cells,
        .pause_time = own.flow_control.pause_time(link.spec.rate),
        .pause_response = own.flow_control.response_time(link.spec.rate)};
    const TrafficFacts here = traffic.at_port(traffic.round_trips[spec.link]);
    if (own.flow_control.kind == FlowControl::Kind::credit) {
      spec.own_credit_block = own.flow_control.credit_block;
      spec.credit_batch = own.flow_control.credit_batch(spec.rate, spec.loop, on_link(link, here));
    }
    if (far.flow_control.kind == FlowControl::Kind::credit) {
      take_credits(spec, far.flow_control, on_link(link, here));
    }
    wiring.ports[link.src_port] = {
        .clock = ByteClock(link.spec.rate),
        .transit = transit,
        .peer = link.dst,
        .peer_process = partition_.process_of[link.dst],
        .peer_port = link.dst_port,
        .is_plain = spec.credits == 0 && spec.peer_cut_through == 0 && spec.frame_overhead == 0,
        .leads_to_host = leads_to_host};
  }
  return wiring;
}

Wiring Fabric::wire_for_sizes(NodeId node) const {
  Wiring wiring = wire(node, traffic_);
  for (PortDetail& detail : wiring.details) {
    if (const auto scaled = threshold_rates_.find(detail.spec.link);
        scaled != threshold_rates_.end())
      detail.threshold_rate = scaled->second;
  }
  return wiring;
}

std::vector<PortShape> Fabric::shapes_of(NodeId node, std::span<const Port> ports,
                                         std::span<const PortDetail> details,
                                         const TrafficFacts& traffic) const {
  const SwitchModel& model = plan_.model_of(node);
  std::vector<PortShape> shapes;
  for (std::size_t port = 0; port < ports.size(); ++port) {
    const PortSpec& spec = details[port].spec;
    const Rate scaled = details[port].threshold_rate;
    // Headroom and credits must still suit what arrives at the full rate.
    if (scaled != 0 && model.flow_control.kind != FlowControl::Kind::none) {
      model.settings.fail("flow_control", "must be none where a fault has scale_thresholds");
    }
    // The survey leaves out the traffic within servers.
    const Time round_trip =
        plan_.is_scale_up(node) ? traffic.round_trip : traffic.round_trips[spec.link];
    shapes.push_back({scaled != 0 ? scaled : spec.rate, spec.loop, round_trip,
                      ports[port].leads_to_host,
                      traffic.ecn_users.empty() ? 1 : traffic.ecn_users[spec.link]});
  }
  return shapes;
}

void Fabric::plan_switch(const Wiring& wiring, const TrafficFacts& traffic) {
  const SwitchModel& model = plan_.model_of(wiring.id);
  const std::vector<PortShape> shapes = shapes_of(wiring.id, wiring.ports, wiring.details, traffic);
  plan_of_[wiring.id] =
      &switch_plans_.try_emplace({&model, shapes}, model, shapes, traffic).first->second;
  note_waits(wiring.id, *plan_of_[wiring.id]);
}

// So that a fault in one shows before the run. Switches that began alike are tried only once.
void Fabric::check_later_overrides() const {
  std::map<NodeId, std::shared_ptr<const SwitchModel>> models;
  for (const SwitchOverride& item : plan_.later_overrides()) {
    std::map<std::pair<std::shared_ptr<const SwitchModel>, const SwitchPlan*>,
             std::shared_ptr<const SwitchModel>>
        known;
    for (const NodeId node : item.nodes) {
      std::shared_ptr<const SwitchModel>& model = models[node];
      std::shared_ptr<const SwitchModel>& next = known[{model, plan_of_[node]}];
      if (!next) {
        next = std::make_shared<SwitchModel>(
            (model ? *model : plan_.model_of(node)).changed(item.keys));
        const Wiring wiring = wire_for_sizes(node);
        const SwitchPlan sizes(*next, shapes_of(node, wiring.ports, wiring.details, traffic_),
                               traffic_);
      }
      model = next;
    }
  }
}

// All changes are worked out first, so that a bad one leaves every switch as it was.
void Fabric::change_switches(std::span<const NodeId> nodes, const Config& keys, Time now,
                             const std::function<void()>& check) {
  check_changeable(keys);
  std::map<std::pair<const SwitchModel*, std::vector<PortShape>>,
           std::shared_ptr<const Switch::Change>>
      known;
  std::vector<std::pair<Switch*, std::shared_ptr<const Switch::Change>>> changes;
  for (const NodeId node : nodes) {
    if (!split_.is_here(node)) continue;
    auto& device = dynamic_cast<Switch&>(*devices_[node]);
    const std::vector<PortShape> shapes =
        shapes_of(node, device.ports(), device.details(), traffic_);
    auto& change = known[{&device.present_model(), shapes}];
    if (!change) {
      const auto made = std::make_shared<Switch::Change>(device.present_model(), keys);
      made->plan.emplace(made->model, shapes, traffic_);
      change = made;
    }
    changes.emplace_back(&device, change);
  }
  if (check) check();
  for (auto& [device, change] : changes) {
    if (change_watcher_) change_watcher_(*device, change->plan.value(), now);
    device->apply(std::move(change), now);
  }
}

void Fabric::list_fault_events(const FaultPlan& faults) {
  const auto add = [this](LinkId link, const Period& period) {
    fault_events_.push_back({period.from, link, LinkEventKind::fault_start});
    fault_events_.push_back({period.until, link, LinkEventKind::fault_end});
  };
  for (const LinkFault& fault : faults.links) add(fault.link, fault.period);
  // A host's faults are listed on the links that lead to it.
  const auto add_at_host = [&](const auto& fault) {
    for (const Link& link : plan_.network().links_from(fault.host))
      add(topology().link_id(link.dst, link.dst_port), fault.period);
  };
  std::ranges::for_each(faults.receivers, add_at_host);
  std::ranges::for_each(faults.gpus, add_at_host);
  std::ranges::stable_sort(fault_events_, is_earlier);
  std::ranges::reverse(fault_events_);
}

void Fabric::note_waits(NodeId node, const SwitchPlan& sizes) {
  Time longest = 0;
  for (const auto& [port, wait] : sizes.longest_waits) {
    Time& known = plan_.is_scale_up(node) ? longest_wait_in_servers_ : longest_waits_[port];
    known = std::max(known, wait);
    longest = std::max(longest, wait);
  }
  if (plan_.model_of(node).flow_control.kind == FlowControl::Kind::credit &&
      topology().nodes()[node].server == kNoId) {
    credit_drain_ = std::min(credit_drain_ + longest, kLongestCreditDrain);
  }
}

Time Fabric::longest_wait(const RouteFacts& route, bool is_in_server) const {
  if (is_in_server) return longest_wait_in_servers_;
  // Credit buffers are small, so under back-pressure a packet waits for all those upstream of one
  // link. That time is spread over the hops.
  Time longest = credit_drain_ / (route.switches + 1);
  for (const auto& [port, wait] : longest_waits_) {
    if (port.rate >= route.slowest_link && port.loop <= route.round_trip)
      longest = std::max(longest, wait);
  }
  return longest;
}

std::vector<Node*> Fabric::nodes() const {
  std::vector<Node*> nodes;
  nodes.reserve(devices_.size());
  for (const auto& device : devices_) nodes.push_back(device.get());
  return nodes;
}

void Fabric::connect_threads(int threads) {
  locals_.assign(threads, {Extensions(extension_pool_, extension_), {}});
  for (const auto& device : devices_) {
    if (device) device->use(locals_);
  }
}

void Fabric::free_devices() {
  for (auto& device : devices_) device.reset();
}

LinkTotals Fabric::totals(const Link& link, Time now) const {
  LinkTotals totals = devices_[link.src]->totals(link.src_port, now);
  totals.peak_xoff_use = devices_[link.dst]->peak_xoff_use(link.dst_port);
  return totals;
}

void Fabric::take_events(Time until, std::vector<LinkEvent>& events) {
  events.clear();
  for (ThreadLocals& locals : locals_) {
    events.insert(events.end(), locals.events.begin(), locals.events.end());
    locals.events.clear();
  }
  split_.ranks().gather(events);
  if (!events.empty()) until = std::max(until, std::ranges::max(events, is_earlier).time);
  const auto of_devices = std::ssize(events);
  for (; !fault_events_.empty() && fault_events_.back().time <= until; fault_events_.pop_back()) {
    events.push_back(fault_events_.back());
  }
  std::ranges::rotate(events, events.begin() + of_devices);
  // One link's events of one instant come from one thread, already in order.
  std::ranges::stable_sort(events, is_earlier);
}

}  // namespace netweave
