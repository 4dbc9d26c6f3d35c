#include "net/routing/live_routes.hpp"

#include <algorithm>

namespace netweave {
namespace {

const SectionRegistration section{{
    .name = "reconvergence",
    .help = "How routes follow failures and repairs. An outage shorter than a delay goes unnoticed "
            "by it.",
    .parameters =
        {
            {"local", Type::time, "100us",
             "Until the nodes at a link's ends use their other equally short links", "0..1000s"},
            {"global", Type::time, "20ms", "Until all nodes use the shortest paths that are left",
             "0..1000s"},
        },
}};

}  // namespace

LiveRoutes::LiveRoutes(const Topology& whole, const Topology& network, const Routes& healthy,
                       const FaultPlan& faults, const Settings& reconvergence)
    : LiveRoutes(network, healthy, schedule_of(whole, network, healthy, faults, reconvergence)) {}

LiveRoutes::LiveRoutes(const Topology& network, const Routes& healthy, std::vector<Change> schedule)
    : network_(network), healthy_(healthy), current_(&healthy), schedule_(std::move(schedule)) {
  if (schedule_.empty()) return;
  local_outages_.resize(network.links().size());
  global_outages_.resize(network.links().size());
  survivors_.resize(network.nodes().size());
  advance(0);
}

std::vector<LiveRoutes::Change> LiveRoutes::schedule_of(const Topology& whole,
                                                        const Topology& network,
                                                        const Routes& healthy,
                                                        const FaultPlan& faults,
                                                        const Settings& reconvergence) {
  std::vector<Change> changes;
  for (const Time time : healthy.planned_changes()) changes.push_back({time, 0, 0, true});
  if (!changes.empty()) changes.push_back({0, 0, 0, true});
  const auto notice = [&](LinkId link, const Period& outage, Time delay, bool is_global) {
    const Time noticed = outage.from == 0 ? 0 : outage.from + delay;
    if (noticed >= outage.until) return;
    changes.push_back({noticed, link, 1, is_global});
    if (outage.until != kForever) changes.push_back({outage.until + delay, link, -1, is_global});
  };
  const Time local = reconvergence.time("local");
  const Time global = reconvergence.time("global");
  for (const LinkFault& fault : faults.links) {
    const Link& link = whole.links()[fault.link];
    const bool is_routed =
        link.src < network.nodes().size() && link.src_port < network.links_from(link.src).size();
    if (fault.effect != LinkFault::Effect::down || !is_routed) continue;
    // A link that works only one way is taken down.
    for (const LinkId id :
         {network.link_id(link.src, link.src_port), network.link_id(link.dst, link.dst_port)}) {
      notice(id, fault.period, local, false);
      notice(id, fault.period, global, true);
    }
  }
  std::ranges::stable_sort(changes, {}, &Change::time);
  try {
    if (std::ranges::any_of(changes, &Change::is_global)) check_route_table_size(network);
  } catch (const ValueError& error) {
    reconvergence.fail("global", error.what());
  }
  return changes;
}

std::vector<std::vector<bool>> LiveRoutes::stages() const {
  std::vector<std::vector<bool>> all;
  std::vector<int> outages(network_.links().size());
  const auto note = [&] {
    std::vector<bool> is_down(outages.begin(), outages.end());
    if (all.empty() || all.back() != is_down) all.push_back(std::move(is_down));
  };
  Time time = 0;
  for (const Change& change : schedule_) {
    if (!change.is_global) continue;
    if (std::exchange(time, change.time) != change.time) note();
    outages[change.link] += change.step;
  }
  note();
  return all;
}

void LiveRoutes::advance(Time now) {
  bool reconverges = false;
  for (; next_change() <= now; ++changes_made_) {
    const Change& change = schedule_[changes_made_];
    (change.is_global ? global_outages_ : local_outages_)[change.link] += change.step;
    reconverges |= change.is_global;
  }
  if (reconverges) {
    const std::vector<bool> is_down(global_outages_.begin(), global_outages_.end());
    reconverged_.reset();
    reconverged_ = healthy_.rerouted(network_, now, is_down);
    current_ = reconverged_ ? reconverged_.get() : &healthy_;
  }
  for (auto& survivors : survivors_) survivors.reset();
  are_intact_ = !reconverged_;
  for (LinkId link = 0; link < local_outages_.size(); ++link) {
    if (local_outages_[link] == 0) continue;
    survivors_[network_.links()[link].src] = std::make_unique<Survivors>();
    are_intact_ = false;
  }
}

std::span<const PortId> LiveRoutes::next_hops(NodeId node, HostId dst) const {
  const std::span<const PortId> ports = current_->next_hops(node, dst);
  if (!survivors_[node]) return ports;
  const auto [entry, is_new] = survivors_[node]->try_emplace({ports.data(), ports.size()});
  if (is_new) {
    std::ranges::copy_if(ports, std::back_inserter(entry->second), [&](PortId port) {
      return local_outages_[network_.link_id(node, port)] == 0;
    });
  }
  return entry->second;
}

}  // namespace netweave
