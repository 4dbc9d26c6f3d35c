#include "net/analysis/latency_budget.hpp"

#include <algorithm>

#include "core/fine_time.hpp"
#include "net/circuits/circuit_wait.hpp"
#include "net/fabric_plan.hpp"

namespace netweave {

LatencyBudget latency_budget(const FabricPlan& plan, Bytes packet) {
  const Topology& network = plan.network();
  const std::vector<LinkId> route = plan.network_routes().longest_route();
  LatencyBudget budget;
  budget.packet = packet;
  if (route.empty()) return budget;
  budget.hops = static_cast<int>(route.size());
  budget.nics = 2 * plan.nic().latency;
  const HostId src = network.links()[route.front()].src;
  const HostId dst = network.links()[route.back()].dst;
  budget.src = network.name(src);
  budget.dst = network.name(dst);
  budget.scheduling = plan.entry_wait(src, dst) + mean_circuit_wait(plan, src, dst);

  Wide serialisation = 0;
  for (std::size_t hop = 0; hop < route.size(); ++hop) {
    const Link& link = network.links()[route[hop]];
    const DelayParts parts = delay_parts(link.spec);
    budget.links.cable += parts.cable;
    budget.links.serdes += parts.serdes;
    budget.links.optics += parts.optics;
    budget.links.fec += parts.fec;
    budget.links.encryption += parts.encryption;
    budget.switching += plan.latency_of(link.dst);

    Bytes awaited = packet + link.spec.frame_overhead;
    awaited += link.spec.cells.overhead(awaited);
    // A switch cannot cut through onto a faster link, which would run dry.
    if (hop + 1 < route.size() && network.links()[route[hop + 1]].spec.rate <= link.spec.rate) {
      const Bytes head = plan.cut_through_at(link.dst, link);
      if (head != 0) awaited = std::min(awaited, head);
    }
    serialisation += ByteClock(link.spec.rate).fine_duration(awaited);
  }
  budget.serialisation = static_cast<Time>((serialisation + kLongestLead) >> kFineBits);
  return budget;
}

}  // namespace netweave
