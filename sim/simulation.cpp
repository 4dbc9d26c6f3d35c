#include "sim/simulation.hpp"

#include "engines/packet/collect.hpp"
#include "engines/packet/hidden_keys.hpp"
#include "engines/packet/reuse/reuse.hpp"
#include "engines/packet/telemetry_sampler.hpp"
#include "sim/digest.hpp"
#include "sim/scenario/idle_keys.hpp"

namespace netweave {

struct Simulation::Parts {
  explicit Parts(const Settings& scenario) : prices(scenario.section("cost")), world(scenario) {
    check_telemetry_size(world);
    if (scenario.has("reuse")) reuse = std::make_unique<Reuse>(world);
    const Topology& network = world.plan.network();
    facts.inventory = take_inventory(network);
    facts.distances = measure_distances(network);
    facts.bisection = measure_bisection(network, world.plan.bisection_half());
    facts.cost = prices.cost_of(facts.inventory);
    explain_hidden_keys(world);
    warn_of_idle_keys(scenario);
  }

  PriceList prices;  // first, so that a fault in it does not wait for a large fabric
  World world;
  std::unique_ptr<Reuse> reuse;
  FabricFacts facts;
};

Simulation::Simulation(const Settings& scenario) : parts_(std::make_unique<Parts>(scenario)) {}

Simulation::~Simulation() = default;

std::size_t Simulation::link_count() const { return parts_->world.plan.topology().links().size(); }

const Topology& Simulation::topology() const { return parts_->world.plan.topology(); }

const FabricFacts& Simulation::fabric_facts() const { return parts_->facts; }

LatencyBudget Simulation::latency_budget() const {
  return netweave::latency_budget(parts_->world.plan, parts_->world.traffic.facts().largest_packet);
}

std::vector<WorkloadRow> Simulation::blank_workloads() const {
  std::vector<WorkloadRow> rows;
  for (const WorkloadSet::Job& job : parts_->world.traffic.jobs()) {
    WorkloadRow& row = rows.emplace_back();
    row.name = job.name;
    row.metrics = job.workload->report().metrics;
  }
  return rows;
}

Results Simulation::run(int threads, RunObserver& observer) {
  World& world = parts_->world;
  Reuse* reuse = parts_->reuse.get();
  Results results = collect_results(world, run_world(world, threads, observer, reuse), reuse);
  results.digest = digest_of(results);
  warn_of_idle_faults(world, results);
  results.fabric = parts_->facts;
  results.latency = latency_budget();
  return results;
}

}  // namespace netweave
