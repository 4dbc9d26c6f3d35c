#include "engines/packet/world.hpp"

#include <algorithm>
#include <utility>

#include "core/quantity.hpp"

namespace netweave {
namespace {

// Their hosts do not wait for the queue pairs' timeout.
bool sends_only_into_trees(const ConnectionTable& table, std::uint32_t workload) {
  bool has_tree = false;
  for (const Connection& connection : table.connections) {
    if (connection.workload != workload || connection.is_in_server) continue;
    if (!connection.is_of_tree()) return false;
    has_tree = true;
  }
  return has_tree;
}

}  // namespace

World::World(const Cluster& described, ConnectionSet& connections)
    : cluster(described),
      scenario(cluster.scenario),
      plan(cluster.plan),
      workloads(cluster.workloads),
      faults(cluster.faults),
      traffic(connections),
      fabric(
          plan, traffic.gather_facts(faults), faults, scenario.section("reconvergence"),
          traffic.table().seed, traffic.table().trees,
          [this](Wiring wiring, const Routes& routes) {
            return std::make_unique<Host>(std::move(wiring), traffic.table(), plan, routes,
                                          traffic.facts().classes);
          },
          cluster.split, cluster.threads),
      host_at(fabric.devices().size()),
      probes(scenario, traffic.table(), fabric),
      packet_trace(scenario, traffic.table(), fabric) {
  const auto nic_at = [this](HostId id) -> Host& {
    return dynamic_cast<Host&>(*fabric.devices()[id]);
  };
  for (const HostId id : plan.topology().hosts()) {
    if (cluster.split.is_here(id))
      host_at[id] = &hosts.emplace_back(cluster, nic_at(id), traffic.table().signal_delay);
  }
  for (auto& [id, workload, agent] : traffic.take_agents()) {
    host_at[id]->attach(workload, std::move(agent));
    nic_at(id).start_client();
  }
  for (const ReceiverFault& fault : faults.receivers) {
    if (cluster.split.is_here(fault.host)) nic_at(fault.host).add_fault(fault);
  }
  if (scenario.has("telemetry") && scenario.section("telemetry").flag("by_class")) {
    for (const auto& device : fabric.devices()) {
      if (device) device->count_by_class();
    }
  }
  traffic.table().process_of = fabric.partition().process_of;
  traffic.set_timers(fabric, faults);
  for (std::uint32_t workload = 0; workload < workloads.size(); ++workload) {
    const TransportProfile& profile = traffic.transports().longest(workload);
    const Time delay = scenario.section("reconvergence").time("global");
    const Time timeout = profile.timer.timeout;
    if (!faults.links.empty() && fabric.live_routes().last_change() > 0 && delay > 0 &&
        timeout > delay && !traffic.transports().has_given_timeout(workload) &&
        !sends_only_into_trees(traffic.table(), workload)) {
      profile.settings.warn(
          "rto", "is " + format_time(timeout) +
                     ", longer than reconvergence.global, so it can set the pause after a failure");
    }
  }
  stall_horizon = scenario.section("stop").time_or(
      "stall", (2 * (traffic.transports().retry_duration() + plan.watchdog_period())) +
                   (100 * traffic.facts().round_trip));
}

Activity World::activity() const {
  Activity all;
  std::int64_t pending_wakes = 0;
  for (const PacketHost& each : hosts) {
    const Host::Progress& own = each.nic().progress();
    all.add({own.delivered_bytes, std::max(own.last_progress, each.last_wake())});
    pending_wakes += each.pending_wakes();
  }
  for (const auto& [activity, wakes] : cluster.split.ranks().of_all(
           std::pair(std::exchange(all, {}), std::exchange(pending_wakes, 0)))) {
    all.add(activity);
    pending_wakes += wakes;
  }
  all.is_awaiting = pending_wakes != 0;
  return all;
}

bool World::has_work_left() const {
  const auto is_open = [](const Connection& connection) {
    return connection.messages_acknowledged != connection.messages_sent;
  };
  return activity().is_awaiting ||
         cluster.split.ranks().any(std::ranges::any_of(traffic.table().connections, is_open) ||
                                   !std::ranges::all_of(hosts, &PacketHost::is_finished));
}

Time World::last_activity(Time last_arrival) const {
  Time last = std::max(last_arrival, activity().last_progress);
  for (const auto& device : fabric.devices()) {
    if (device) last = std::max(last, device->last_activity());
  }
  return cluster.split.ranks().most(last);
}

}  // namespace netweave
