#include "sim/forecast/forecast.hpp"

#include <algorithm>

#include "engines/flow/traced_demands.hpp"
#include "net/circuits/circuit_table.hpp"
#include "sim/forecast/flow_time.hpp"
#include "sim/forecast/link_tiers.hpp"
#include "sim/forecast/prospect.hpp"
#include "sim/forecast/run_rates.hpp"

namespace netweave {
namespace {

Forecast::Traffic no_traffic(const LinkTiers& tiers) {
  Forecast::Traffic traffic;
  for (const std::string& name : tiers.names()) traffic.by_tier.push_back({name});
  return traffic;
}

void add_traffic(const Outlook& outlook, const TracedDemands& traced, const LinkTiers& tiers,
                 Forecast::Traffic& traffic) {
  for (const Demand& demand : outlook.demands)
    traffic.by_parallelism.at(static_cast<std::size_t>(demand.parallelism)) += demand.all_bytes();
  // A pool has the number of its first link.
  for (LinkId pool = 0; pool < traced.pool_bytes().size(); ++pool)
    traffic.by_tier[tiers.of(pool)].bytes += traced.pool_bytes()[pool];
}

}  // namespace

Forecast forecast_of(const Simulation& simulation) {
  const World& world = simulation.world();
  const CircuitTable* circuits = world.plan.network().circuits();
  std::optional<LiveRoutes> later;
  FluidFabric fabric(world);
  const LinkTiers tiers(world.plan);
  FlowTime flow_time(world);
  Forecast forecast;
  forecast.traffic = no_traffic(tiers);
  double common_seconds =
      static_cast<double>(world.traffic.table().connections.size()) * run_rates::kConnection;
  for (std::uint32_t position = 0; position < world.workloads.size(); ++position) {
    const WorkloadEntry& entry = world.workloads[position];
    const Prospect prospect(world, position);
    const Outlook& outlook = prospect.outlook();
    if (circuits != nullptr && !circuits->changes.empty()) {
      // A workload is judged on the circuits that are lit once it has started.
      const Time start = entry.settings.time("start");
      later.emplace(world.fabric.live_routes().rewound())
          .advance(start == 0 ? 0 : start + circuits->dark);
      fabric.follow(*later);
    }
    TracedDemands traced(fabric, outlook.demands);
    const std::optional<double> duration = entry.workload->rehearse(traced);

    Forecast::OfWorkload own{.name = entry.name,
                             .is_job = outlook.steps > 0,
                             .memory = outlook.memory,
                             .traffic = no_traffic(tiers)};
    if (duration && own.is_job) own.step = *duration / static_cast<double>(outlook.steps);
    add_traffic(outlook, traced, tiers, own.traffic);
    add_traffic(outlook, traced, tiers, forecast.traffic);
    forecast.workloads.push_back(std::move(own));

    const double share = prospect.share_before_stop(duration);
    common_seconds += share * outlook.tasks * run_rates::kTask;
    forecast.packet_seconds += share * traced.hops() * run_rates::kHop;
    flow_time.add(outlook, traced, share);
  }
  forecast.packet_seconds += common_seconds;
  if (const auto seconds = flow_time.seconds()) forecast.flow_seconds = common_seconds + *seconds;
  return forecast;
}

}  // namespace netweave
