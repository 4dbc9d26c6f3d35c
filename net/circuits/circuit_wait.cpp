#include "net/circuits/circuit_wait.hpp"

#include <cmath>

#include "net/circuits/circuit_table.hpp"
#include "net/fabric_plan.hpp"
#include "net/routing/regular_routes.hpp"

namespace netweave {

Time mean_circuit_wait(const FabricPlan& plan, HostId src, HostId dst) {
  const Topology& network = plan.network();
  const CircuitTable* table = network.circuits();
  if (table == nullptr || table->period == 0) return 0;
  double wait = 0;
  for (const LinkId id : first_route(network, plan.network_routes(), src, dst)) {
    const Link& link = network.links()[id];
    if (table->find(link) != nullptr) wait += table->mean_wait(link);
  }
  return std::llround(wait);
}

}  // namespace netweave
