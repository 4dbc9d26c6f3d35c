#include "sim/summary/fabric_summary.hpp"

namespace netweave {
namespace {

Summary::Value value_if(bool is_known, Summary::Value value) {
  return is_known ? std::move(value) : Summary::Value();
}

Summary::Value ratio(double amount, double divisor) {
  return divisor > 0 ? amount / divisor : Summary::Value();
}

void append(Summary& summary, std::initializer_list<Summary::Entry> entries) {
  summary.entries.insert(summary.entries.end(), entries);
}

}  // namespace

void add_fabric_facts(const FabricFacts& facts, Summary& summary) {
  const auto& [inventory, distances, bisection, cost] = facts;
  const std::int64_t copper = inventory.count(Component::copper);
  const bool has_paths = distances.diameter > 0;
  const double gbps = bisection.rate / kGbps;
  append(summary,
         {
             {"fabric.hosts", inventory.hosts},
             {"fabric.switches", inventory.switches},
             {"fabric.switch_ports", inventory.count(Component::switch_port)},
             {"fabric.nic_ports", inventory.count(Component::nic_port)},
             {"fabric.cables", copper + inventory.optical_cables},
             {"fabric.copper_cables", copper},
             {"fabric.optical_cables", inventory.optical_cables},
             {"fabric.assumed_cables", inventory.assumed_cables},
             {"fabric.optics", 2 * inventory.optical_cables},
             {"fabric.diameter", value_if(has_paths, std::int64_t{distances.diameter})},
             {"fabric.mean_hops", value_if(has_paths, distances.mean_hops)},
             {"fabric.connected_share", value_if(inventory.hosts > 1, distances.connected_share)},
             {"fabric.hops_accuracy", distances.is_sampled ? "sampled" : "exact"},
             {"fabric.bisection_bps", bisection.rate},
             {"fabric.bisection_accuracy", bisection.is_exact ? "exact" : "upper_bound"},
             {"fabric.oversubscription", value_if(gbps > 0, bisection.oversubscription)},
             {"cost.switches", cost.switches},
             {"cost.nics", cost.nics},
             {"cost.cables", cost.cables},
             {"cost.optics", cost.optics},
             {"cost.purchase", cost.purchase()},
             {"cost.power_w", cost.watts},
             {"cost.years", cost.years},
             {"cost.energy", cost.energy},
             {"cost.maintenance", cost.maintenance},
             {"cost.total", cost.total()},
             {"cost.purchase_per_gbps", ratio(cost.purchase(), gbps)},
             {"cost.total_per_gbps", ratio(cost.total(), gbps)},
         });
}

void add_latency_budget(const LatencyBudget& budget, Summary& summary) {
  const auto routed = [&](Summary::Value value) {
    return value_if(budget.hops > 0, std::move(value));
  };
  append(summary, {
                      {"latency.src", routed(budget.src)},
                      {"latency.dst", routed(budget.dst)},
                      {"latency.hops", routed(std::int64_t{budget.hops})},
                      {"latency.packet_bytes", budget.packet},
                      {"latency.cable_ps", routed(budget.links.cable)},
                      {"latency.serdes_ps", routed(budget.links.serdes)},
                      {"latency.optics_ps", routed(budget.links.optics)},
                      {"latency.fec_ps", routed(budget.links.fec)},
                      {"latency.encryption_ps", routed(budget.links.encryption)},
                      {"latency.switching_ps", routed(budget.switching)},
                      {"latency.serialisation_ps", routed(budget.serialisation)},
                      {"latency.total_ps", routed(budget.total())},
                  });
}

}  // namespace netweave
