#include "sim/simulation.hpp"

#include <array>
#include <future>

#include "core/ranks/shared_cores.hpp"
#include "engines/fault_planning.hpp"
#include "engines/flow/flow_engine.hpp"
#include "engines/flow/options.hpp"
#include "engines/flow/refusals.hpp"
#include "engines/ideal/ideal_engine.hpp"
#include "engines/packet/packet_engine.hpp"
#include "net/analysis/block_halves.hpp"
#include "net/circuits/circuit_table.hpp"
#include "sim/baselines.hpp"
#include "sim/digest.hpp"
#include "sim/expected_traffic.hpp"
#include "sim/run_loop.hpp"
#include "sim/scenario/idle_keys.hpp"

namespace netweave {
namespace {

// It reads only the graph, so it may run beside the rest of the set-up.
FabricFacts measure_fabric(const FabricPlan& plan) {
  const CircuitTable* circuits = plan.network().circuits();
  std::optional<Topology> first_set;
  if (circuits != nullptr) first_set = as_first_set(plan.network());
  const Topology& network = first_set ? *first_set : plan.network();
  FabricFacts facts;
  facts.distances = measure_distances(network);
  facts.bisection = measure_bisection(network, plan.bisection_half());
  if (circuits != nullptr) {
    facts.bisection = std::ranges::min(
        facts.bisection, measure_bisection(network, half_by_blocks(network, *circuits)), {},
        &Bisection::rate);
  }
  return facts;
}

}  // namespace

struct Simulation::Parts {
  Parts(const Settings& scenario, bool uses_flows, const Ranks& ranks, int threads,
        const Variant& variant = {})
      : prices(scenario.section("cost")),
        recorder(scenario.new_recorder()),
        cluster(scenario, variant, expected_traffic(scenario)),
        fabric(uses_flows ? make_flow_engine(cluster, *recorder)
                          : std::make_unique<PacketEngine>(cluster)),
        ideal(make_ideal_engine(cluster)),
        is_flow(uses_flows) {
    cluster.split = Split(ranks);
    cluster.threads = threads;
    recorder->set_node_count(cluster.plan.topology().nodes().size());
    for (std::uint32_t position = 0; position < cluster.workloads.size(); ++position) {
      WorkloadEntry& entry = cluster.workloads[position];
      const std::unique_ptr<Network> network = engine_of(entry.settings).network_for(position);
      entry.workload = entry.settings.make<WorkloadMaker>(*network);
    }
    cluster.faults = plan_faults(cluster);
    const bool needs_facts = ranks.is_first() && !variant.only_workload;
    std::future<FabricFacts> measured =
        std::async(needs_facts && threads > 1 ? std::launch::async : std::launch::deferred,
                   measure_fabric, std::cref(cluster.plan));
    // The first rank's memory would otherwise have its peak here.
    if (needs_facts && ranks.are_several()) measured.wait();
    for (Engine* engine : engines()) engine->prepare();
    if (variant.only_workload) return;
    has_baselines = asks_for_baselines(cluster);

    if (!needs_facts) return;
    facts = measured.get();
    facts.inventory = take_inventory(cluster.plan);
    facts.cost = prices.cost_of(facts.inventory);
    warn_of_idle_keys(scenario);
  }

  [[nodiscard]] std::array<Engine*, 2> engines() const { return {fabric.get(), ideal.get()}; }

  [[nodiscard]] Engine& engine_of(const Settings& workload) const {
    const bool is_ideal =
        workload.config().find("network") != nullptr && workload.text("network") == "ideal";
    return is_ideal ? *ideal : *fabric;
  }

  PriceList prices;  // first, so that a fault in it does not wait for a large fabric
  std::shared_ptr<Recorder> recorder;
  Cluster cluster;
  std::unique_ptr<FabricEngine> fabric;
  std::unique_ptr<Engine> ideal;
  bool is_flow;
  bool has_baselines = false;
  FabricFacts facts;
};

struct Simulation::Running {
  int threads;
  RunObserver& observer;
  std::unique_ptr<Run> run;
};

// `reuse` asks for speed where it is safe, so what the flow engine refuses then runs as packets.
Simulation::Simulation(const Settings& scenario, const Ranks& ranks, int threads) {
  if (ranks.are_several() && asks_for_flows(scenario)) {
    scenario.fail(scenario.section("engine").kind() == "flow" ? "engine" : "reuse",
                  "the flow engine runs in one process; leave out --mpi, or run all as packets");
  }
  if (threads == 0) threads = cores_of_rank(ranks);
  try {
    parts_ = std::make_unique<Parts>(scenario, asks_for_flows(scenario), ranks, threads);
  } catch (const Refused& refused) {
    if (scenario.section("engine").kind() == "flow") throw;
    scenario.warn("reuse", "has no effect, as all must run as packets: " + refused.cause());
    parts_ = std::make_unique<Parts>(scenario, false, ranks, threads);
  }
}

Simulation::~Simulation() = default;

std::size_t Simulation::link_count() const { return topology().links().size(); }

const Topology& Simulation::topology() const { return parts_->cluster.plan.topology(); }

const World& Simulation::world() const { return parts_->fabric->world(); }

bool Simulation::uses_flows() const { return parts_->is_flow; }

const FabricFacts& Simulation::fabric_facts() const { return parts_->facts; }

LatencyBudget Simulation::latency_budget() const {
  return netweave::latency_budget(parts_->cluster.plan,
                                  parts_->fabric->world().traffic.facts().largest_packet);
}

Results Simulation::blank_results() const {
  Results blank;
  for (const WorkloadEntry& entry : parts_->cluster.workloads) {
    WorkloadRow& row = blank.workloads.emplace_back();
    row.name = entry.name;
    row.kind = entry.settings.kind();
    row.metrics = entry.workload->report().metrics;
  }
  blank.outputs = parts_->recorder->outputs();
  return blank;
}

Results Simulation::run(int threads, RunObserver& observer) {
  start(threads, observer);
  return finish();
}

void Simulation::start(int threads, RunObserver& observer) {
  running_ = std::make_unique<Running>(Running{
      threads, observer,
      start_engines(parts_->engines(), parts_->cluster, *parts_->recorder, threads, observer)});
}

bool Simulation::advance(Time until) { return running_->run->advance(until); }

Time Simulation::now() const { return running_->run->now(); }

Bytes Simulation::delivered_bytes() const { return running_->run->activity().delivered_bytes; }

const RecordedOutputs& Simulation::outputs() const { return parts_->recorder->outputs(); }

PacketEngine& Simulation::live_engine() {
  if (auto* packets = dynamic_cast<PacketEngine*>(parts_->fabric.get())) return *packets;
  throw InputError(
      "the flow engine has no queues or senders to read or change during a run; use engine: "
      "packet, without reuse");
}

Results Simulation::finish() {
  const int threads = running_->threads;
  RunObserver& observer = running_->observer;
  Results results;
  static_cast<RunRecords&>(results) = running_->run->finish();
  const Ranks& ranks = parts_->cluster.split.ranks();
  const auto run_baseline = [&](const Variant& variant, RunObserver& quiet) {
    const bool uses_flows = parts_->is_flow || variant.is_scale_out_free;
    const Parts baseline(parts_->cluster.scenario.unrecorded(), uses_flows,
                         uses_flows ? Ranks() : ranks, parts_->cluster.threads, variant);
    return start_engines(baseline.engines(), baseline.cluster, *baseline.recorder, threads, quiet)
        ->finish();
  };
  if (ranks.is_first()) {
    results.outputs = parts_->recorder->outputs();
    results.digest = digest_of(results);
    results.fabric = parts_->facts;
    results.circuits = circuit_rows(topology());
    results.latency = latency_budget();
  }
  if (parts_->has_baselines) add_baselines(results, observer, ranks, run_baseline);
  return results;
}

}  // namespace netweave
