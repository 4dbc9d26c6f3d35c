#include "engines/packet/packet_engine.hpp"

#include <algorithm>

#include "core/ranks/shared_cores.hpp"
#include "core/system/process.hpp"
#include "engines/packet/collect.hpp"
#include "engines/packet/diagnosis.hpp"
#include "engines/packet/flow_paths.hpp"
#include "engines/packet/hidden_keys.hpp"
#include "engines/packet/link_telemetry.hpp"
#include "engines/packet/measures/packet_measures.hpp"
#include "engines/packet/splitting.hpp"
#include "engines/packet/stall_watch.hpp"
#include "engines/packet/telemetry_sampler.hpp"
#include "engines/packet/tree_updates.hpp"
#include "net/deadlock.hpp"

namespace netweave {
namespace {

Partition partition_of(const World& world) {
  Partition partition = world.fabric.partition();
  if (world.traffic.uses_signals()) {
    const Time signal = world.traffic.table().signal_delay - 1;
    Time& among_hosts = partition.phases.lookahead[0][0];
    among_hosts = std::min(among_hosts, signal);
    partition.lookahead = std::min(partition.lookahead, signal);
  }
  return partition;
}

int threads_for(const World& world, int asked) {
  // With fewer busy hosts per thread, a window holds too little work to pay for the barrier.
  constexpr int kHostsPerThread = 32;
  const auto processes = static_cast<int>(world.fabric.partition().position.size());
  const auto busy_hosts =
      static_cast<int>(std::min(world.hosts.size(), 2 * world.traffic.table().connections.size()));
  const int helpful =
      std::min(cores_of_rank(world.cluster.split.ranks()), busy_hosts / kHostsPerThread);
  return std::clamp(asked > 0 ? asked : helpful, 1, processes);
}

// Lets the routes follow failures and repairs.
class RouteUpdates final : public Coordinator {
 public:
  explicit RouteUpdates(LiveRoutes& routes) : routes_(routes) {}

  [[nodiscard]] Time next_time() const override { return routes_.next_change(); }
  std::optional<StopCause> act(Time now) override {
    routes_.advance(now);
    return std::nullopt;
  }

 private:
  LiveRoutes& routes_;
};

// Applies switch.overrides as their times come.
class SwitchUpdates final : public Coordinator {
 public:
  explicit SwitchUpdates(PacketEngine& engine)
      : engine_(engine), left_(engine.world().plan.later_overrides()) {}

  [[nodiscard]] Time next_time() const override {
    return left_.empty() ? kForever : left_.front().at;
  }
  std::optional<StopCause> act(Time now) override {
    for (; next_time() == now; left_ = left_.subspan(1)) {
      engine_.world().fabric.change_switches(left_.front().nodes, left_.front().keys, now);
      engine_.note_new_timers(left_.front().nodes);
    }
    return std::nullopt;
  }

 private:
  PacketEngine& engine_;
  std::span<const SwitchOverride> left_;
};

}  // namespace

struct PacketEngine::Running {
  Running(PacketEngine& engine, const RunContext& context, int threads)
      : observer(context.observer),
        partition(partition_of(*engine.world_)),
        kernel(engine.world_->fabric.nodes(), partition, threads),
        attachments(engine.world_->fabric),
        windows(kernel, partition, engine.cluster_.split,
                lookahead_between_ranks(*engine.world_, partition.lookahead), attachments),
        watch(*engine.world_, context.activity),
        routes(engine.world_->fabric.live_routes()),
        switches(engine),
        trees(engine.world_->traffic.table(), engine.world_->fabric,
              [&engine](NodeId node) { engine.note_new_timers({&node, 1}); }),
        sampler(engine.cluster_.scenario, engine.world_->fabric, kernel, observer, [this] {
          windows.synchronise();
          return trees.awaited_before(windows.next_time());
        }) {}

  RunObserver& observer;
  Partition partition;
  Kernel kernel;
  PacketAttachments attachments;
  RankWindows windows;
  StallWatch watch;
  RouteUpdates routes;
  SwitchUpdates switches;
  TreeUpdates trees;
  LinkTelemetry sampler;
  std::vector<LinkEvent> events;
};

PacketEngine::PacketEngine(Cluster& cluster)
    : cluster_(cluster), connections_(std::make_unique<ConnectionSet>(cluster, kMostConnections)) {}

PacketEngine::~PacketEngine() = default;

std::unique_ptr<Network> PacketEngine::network_for(std::uint32_t workload) {
  return connections_->network_for(workload);
}

void PacketEngine::prepare() {
  if (cluster_.split.ranks().are_several()) {
    cluster_.split = split_nodes(cluster_, connections_->placements());
    for (const ConnectionSet::Placement& placement : connections_->placements()) {
      Workload* workload = cluster_.workloads[placement.workload].workload.get();
      if (!workload->can_split() || std::ranges::count(split_workloads_, workload) > 0) continue;
      split_workloads_.emplace_back(workload)->split(cluster_.split);
    }
    connections_->keep_own_agents(cluster_.split);
  }
  world_ = std::make_unique<World>(cluster_, *connections_);
  check_telemetry_size(*world_);
  measures_ = std::make_unique<PacketMeasures>(*world_);
  explain_hidden_keys(*world_);
}

std::vector<Coordinator*> PacketEngine::start(const RunContext& context) {
  const int threads = threads_for(*world_, context.threads);
  running_ = std::make_unique<Running>(*this, context, threads);
  world_->fabric.connect_threads(threads);
  if (cluster_.split.ranks().are_several()) return_freed_memory();
  measures_->start(context.observer);
  if (context.threads == 0) running_->kernel.let_threads_sleep();
  return {&running_->watch, &running_->routes, &running_->switches, &running_->trees,
          &running_->sampler};
}

bool PacketEngine::advance(Time limit) {
  const bool is_at_limit = running_->windows.advance(limit);
  stream(running_->windows.last_arrival());
  return is_at_limit;
}

void PacketEngine::note_new_timers(std::span<const NodeId> nodes) {
  for (const NodeId node : nodes) {
    if (cluster_.split.is_here(node))
      running_->kernel.note_new_timer(world_->fabric.partition().process_of[node]);
  }
}

Time PacketEngine::next_event() const {
  return running_->trees.awaited_before(running_->windows.next_time());
}

std::int64_t PacketEngine::events_run() const { return running_->windows.events(); }

Activity PacketEngine::activity() const { return world_->activity(); }

bool PacketEngine::has_work_left() const { return world_->has_work_left(); }

Time PacketEngine::last_event() const {
  return world_->last_activity(running_->windows.last_arrival());
}

void PacketEngine::finish(StopCause cause, RunRecords& records) {
  const Time end = records.sim_time;
  if (cause == StopCause::time_limit) running_->watch.finds_deadlock(end);
  running_->sampler.finish(end);
  stream(end);
  records.deadlock = cause == StopCause::out_of_events ? find_deadlock(world_->fabric, kForever)
                                                       : running_->watch.deadlock();
  std::int64_t packets_on_links = 0;
  running_->kernel.for_each_pending([&](const Arrival& arrival) {
    packets_on_links += static_cast<int>((arrival.port & kLinkFrameBit) == 0);
  });
  running_.reset();
  measures_->finish_switches(end);
  const Ranks& ranks = cluster_.split.ranks();
  packets_on_links = ranks.sum(packets_on_links);
  if (ranks.are_several()) gather_world(*world_, records);
  for (Workload* workload : split_workloads_) workload->gather(cluster_.split);
  if (!ranks.is_first()) return;
  const std::vector<DeviceReport::AgentName> at_work = world_->report().at_work;
  collect_records(*world_, packets_on_links, records, [&](HostId host, std::uint32_t workload) {
    return std::ranges::binary_search(at_work, std::pair(host, workload));
  });
  collect_packet_paths(*world_, records);
  measures_->finish(records);
}

void PacketEngine::explain(RunRecords& records) const {
  if (needs_diagnosis(records.status)) add_diagnosis(*world_, records);
  std::ranges::move(run_warnings(*world_, records), std::back_inserter(records.warnings));
  warn_of_idle_faults(*world_, records);
  world_->packet_trace.add_warnings(records.warnings);
}

void PacketEngine::stream(Time until) {
  world_->fabric.take_events(until, running_->events);
  if (!running_->events.empty()) running_->observer.on_events(running_->events);
  world_->probes.stream(running_->observer);
  world_->packet_trace.stream(running_->observer);
  measures_->gather();
}

}  // namespace netweave
