#include <algorithm>

#include "net/circuits/apportionment.hpp"

// Topology engineering as in Poutievski et al., "Jupiter Evolving", SIGCOMM 2022. The greedy rule
// is our own.
namespace netweave {
namespace {

CircuitSchedule make_from_traffic(const Settings& settings, const CircuitSite& site) {
  refuse_torus(settings, site);
  const std::uint32_t ring = site.blocks == 2 ? 1 : site.blocks;
  CircuitSchedule schedule;
  for (const TrafficPhase& phase : site.phases()) {
    Apportionment ports(site.blocks, site.ports);
    for (std::uint32_t block = 0; settings.flag("ring") && block < ring; ++block)
      ports.add(block, (block + 1) % site.blocks);
    // A circuit carries both directions, so the busier one counts.
    ports.fill([&](std::uint32_t one, std::uint32_t other) {
      return std::max(phase.bytes[one][other], phase.bytes[other][one]);
    });
    ports.fill_evenly();
    schedule.settings.push_back({phase.at, ports.circuits()});
  }
  return schedule;
}

const Registration<CircuitsMaker> traffic_circuits{
    {.category = "circuits",
     .kind = "traffic",
     .help = "For each phase, circuits in proportion to the traffic between blocks, as in Jupiter. "
             "Ports that are left over form a mesh.",
     .parameters = {{"ring", Type::flag, "true",
                     "Keeps one circuit from each block to the next, so that unforeseen traffic "
                     "has a route"}}},
    make_from_traffic};

}  // namespace
}  // namespace netweave
