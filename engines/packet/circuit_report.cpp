#include "engines/packet/circuit_report.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "net/attachment.hpp"
#include "net/circuits/circuit_table.hpp"

namespace netweave {
namespace {

void warn_of_early_rewiring(const CircuitTable& circuits, const RunRecords& results,
                            std::vector<std::string>& warnings) {
  for (const auto& [name, end] : circuits.assumed_ends) {
    const auto outlasts = [&](const FlowRow& flow) {
      return results.workloads[flow.workload].name == name && flow.start != kNever &&
             (flow.finish == kNever ? results.sim_time : flow.finish) > end;
    };
    if (std::ranges::none_of(results.flows, outlasts)) continue;
    warnings.push_back(fmt::format(
        "{} was still sending at {}, when a later workload on its hosts took over the circuits; "
        "to keep its share, name both in topology.circuits.phases",
        name, format_time(end)));
  }
}

void warn_of_moved_flows(const World& world, const RunRecords& results,
                         std::vector<std::string>& warnings) {
  std::int64_t resent = 0;
  for (const FlowRow& flow : results.flows) {
    if (flow.reordered > 0 &&
        !world.traffic.transports().longest(flow.workload).recovery.is_selective)
      resent += flow.retransmitted;
  }
  if (resent == 0 || results.packets.dropped > 0) return;
  warnings.push_back(fmt::format(
      "flows were reordered as the circuits changed, so go-back-N sent {} packets again although "
      "none was dropped; transport.recovery: selective resends fewer",
      resent));
}

}  // namespace

void diagnose_circuits(const World& world, RunRecords& results) {
  const Topology& network = world.plan.network();
  if (network.circuits() == nullptr || network.circuits()->changes.empty()) return;
  const std::shared_ptr<const Routes> last = world.plan.network_routes().rerouted(
      network, results.sim_time, std::vector<bool>(network.links().size()));
  for (const FlowRow& flow : results.flows) {
    if (flow.status == FlowStatus::finished || flow.start == kNever || flow.src == flow.dst ||
        !network.is_host(flow.dst) || world.plan.share_a_server(flow.src, flow.dst))
      continue;
    if (!last->next_hops(attachment_of(world.plan, flow.src).leaf, flow.dst).empty()) continue;
    results.diagnosis.push_back(fmt::format(
        "no circuit joins {} and {} of {} any more; start the next workload later, or name both "
        "in topology.circuits.phases",
        network.name(flow.src), network.name(flow.dst), results.workloads[flow.workload].name));
    return;
  }
}

void warn_of_circuits(const World& world, const RunRecords& results,
                      std::vector<std::string>& warnings) {
  const CircuitTable* circuits = world.plan.network().circuits();
  if (circuits == nullptr || circuits->changes.empty()) return;
  warn_of_early_rewiring(*circuits, results, warnings);
  warn_of_moved_flows(world, results, warnings);
  for (const Settings& phase : circuits->settings.sections("phases")) {
    if (results.status != Status::complete || phase.time("at") <= results.sim_time) continue;
    warnings.push_back(phase.config().where.describe(
        fmt::format("{}: has no effect, as it begins after the run's end at {}", phase.path(),
                    format_time(results.sim_time))));
  }
}

}  // namespace netweave
