#include "engines/packet/world.hpp"

#include <algorithm>

#include "core/quantity.hpp"
#include "engines/packet/failed_links.hpp"

namespace netweave {
namespace {

FaultPlan plan_faults(const Settings& scenario, const Topology& topology,
                      const WorkloadSet& traffic) {
  FaultPlan plan;
  add_failed_links(traffic, topology, plan);
  plan = with_scenario_faults(std::move(plan), scenario, topology);
  std::ranges::stable_sort(plan.gpus, {}, &ComputeFault::host);
  return plan;
}

}  // namespace

World::World(const Settings& settings)
    : scenario(settings),
      plan(settings.section("topology"), settings.section("switch"), settings.sections("faults")),
      traffic(settings, plan),
      faults(plan_faults(settings, plan.topology(), traffic)),
      fabric(plan, traffic.gather_facts(faults), faults, settings.section("reconvergence"),
             traffic.table().seed, traffic.table().trees,
             [this](Wiring wiring, const Routes& routes) {
               auto host = std::make_unique<Host>(std::move(wiring), traffic.table(), plan, routes,
                                                  traffic.facts().classes);
               hosts.push_back(host.get());
               return host;
             }),
      probes(settings, traffic.table(), fabric) {
  const auto host_at = [this](HostId id) -> Host& {
    return dynamic_cast<Host&>(*fabric.devices()[id]);
  };
  for (auto& [host, workload, agent] : traffic.take_agents())
    host_at(host).attach(workload, std::move(agent));
  for (const ReceiverFault& fault : faults.receivers) host_at(fault.host).add_fault(fault);
  for (Host* host : hosts) host->set_compute_faults(faults.gpus);
  if (scenario.has("telemetry") && scenario.section("telemetry").flag("by_class")) {
    for (const auto& device : fabric.devices()) device->count_by_class();
  }
  traffic.table().process_of = fabric.partition().process_of;
  traffic.set_timers(fabric, faults);
  for (std::uint32_t workload = 0; workload < traffic.jobs().size(); ++workload) {
    const TransportProfile& profile = traffic.transports().longest(workload);
    const Time delay = scenario.section("reconvergence").time("global");
    const Time timeout = profile.timer.timeout;
    if (fabric.live_routes().last_change() > 0 && delay > 0 && timeout > delay &&
        !traffic.transports().has_given_timeout(workload)) {
      profile.settings.warn(
          "rto", "is " + format_time(timeout) +
                     ", longer than reconvergence.global, so it sets the pause after a failure");
    }
  }
  stall_horizon = scenario.section("stop").time_or(
      "stall", (2 * (traffic.transports().patience() + plan.watchdog_period())) +
                   (100 * traffic.facts().round_trip));
}

Host::Progress World::progress() const {
  Host::Progress all;
  for (const Host* host : hosts) {
    const Host::Progress& own = host->progress();
    all.delivered_bytes += own.delivered_bytes;
    all.last_progress = std::max(all.last_progress, own.last_progress);
    all.pending_wakes += own.pending_wakes;
    all.packets_received += own.packets_received;
    all.notifications += own.notifications;
    all.reordered += own.reordered;
    all.duplicates += own.duplicates;
  }
  return all;
}

bool World::has_work_left() const {
  const auto is_open = [](const Connection& connection) {
    return connection.messages_acknowledged != connection.messages_sent;
  };
  return progress().pending_wakes != 0 ||
         std::ranges::any_of(traffic.table().connections, is_open) ||
         !std::ranges::all_of(hosts, &Host::are_agents_finished);
}

Time World::last_activity(const Kernel& kernel) const {
  Time last = std::max(kernel.last_arrival(), progress().last_progress);
  for (const auto& device : fabric.devices()) last = std::max(last, device->last_activity());
  return last;
}

}  // namespace netweave
