#include "engines/flow/flow_engine.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "engines/flow/checks.hpp"
#include "engines/flow/contention_zoom.hpp"
#include "engines/flow/flow_calls.hpp"
#include "engines/flow/flow_hosts.hpp"
#include "engines/flow/flow_rows.hpp"
#include "engines/flow/flow_throughput.hpp"
#include "engines/flow/fluid_paths.hpp"
#include "engines/flow/refusals.hpp"
#include "engines/flow/rewiring_zoom.hpp"
#include "engines/flow/traced_demands.hpp"
#include "engines/flow/zoom.hpp"
#include "engines/packet/collect.hpp"
#include "engines/packet/diagnosis.hpp"
#include "engines/packet/hidden_keys.hpp"

namespace netweave {
namespace {

// No connection ever gets a sender or receiver here, so more of them fit in memory.
constexpr std::int64_t kMostFlowConnections = 64'000'000;

class FlowEngine final : public FabricEngine {
 public:
  FlowEngine(Cluster& cluster, Recorder& recorder)
      : cluster_(cluster),
        recorder_(recorder),
        options_(cluster),
        connections_(cluster, kMostFlowConnections),
        hosts_(cluster, scheduler_) {
    if (!cluster.variant.is_scale_out_free) refuse_keys(cluster);
    if (options_.zoom) {
      zoom_scope_.emplace(*options_.zoom, cluster);
    } else if (cluster.scenario.has("reuse") && !cluster.variant.is_scale_out_free) {
      zoom_scope_.emplace(cluster);
    }
  }

  [[nodiscard]] std::unique_ptr<Network> network_for(std::uint32_t workload) override {
    return connections_.network_for(workload, [this, workload](std::unique_ptr<Library> library) {
      auto calls = std::make_unique<FlowCalls>(std::move(library), workload);
      if (cluster_.variant.only_workload.value_or(workload) == workload)
        jobs_.push_back(calls.get());
      return calls;
    });
  }

  void prepare() override {
    for (auto& [host, workload, agent] : connections_.take_agents())
      hosts_.attach(host, workload, std::move(agent));
    world_ = std::make_unique<World>(cluster_, connections_);
    if (zoom_scope_) zoom_scope_->check_traffic(connections_.table());
    check_telemetry_size(*world_);
    meter_ = ThroughputMeter::of(*world_);
    explain_hidden_keys(*world_);
    recorder_.set_recording(false);
    if (cluster_.variant.is_scale_out_free) return;
    refuse_cyclic_routes(*world_);
    // Jobs that collide in a switch's slots need not share any link, so no trial has them meet.
    if (const std::optional<Refused> crowding = crowded_slots(*world_)) {
      if (!fits_as_packets()) throw Refused(*crowding);
      zoom_scope_.emplace(cluster_, Period{0, kForever});
    }
    refuse_throttled_queues(*world_);
    if (!zoom_scope_ && is_rewired()) zoom_scope_.emplace(cluster_);
  }

  [[nodiscard]] const World& world() const override { return *world_; }

  std::vector<Coordinator*> start(const RunContext& context) override {
    network_ = std::make_unique<FluidNetwork>(*world_, options_, scheduler_);
    messages_ =
        std::make_unique<FlowMessages>(connections_.table(), *network_, scheduler_, agents());
    const auto next_change = [this] {
      if (zoom_ && zoom_->is_open()) return Time{0};
      return std::min({network_->next_move(), next_event(), zoom_ ? zoom_->next_time() : kForever});
    };
    report_ = std::make_unique<LinkReport>(*world_, network_->strands(), scheduler_,
                                           context.observer, next_change);
    std::vector<CallGroup*> groups;
    for (FlowCalls* job : jobs_) {
      job->connect(*network_, hosts_);
      for (CallGroup& group : job->groups()) groups.push_back(&group);
    }
    hosts_.start(*messages_, connections_.table().signal_delay);
    if (options_.checks > 0) {
      checks_ = std::make_unique<Checks>(*network_, scheduler_, options_.checks);
      network_->add_watcher(*checks_);
    }
    if (world_->fabric.live_routes().ever_change()) {
      progress_ = std::make_unique<ProgressLog>(network_->strands(), connections_.table());
      network_->add_watcher(*progress_);
    }
    observer_ = &context.observer;
    std::vector<Coordinator*> coordinators{network_.get(), &report_->sampler()};
    if (meter_) {
      throughput_ = std::make_unique<FlowThroughput>(
          *meter_,
          FlowThroughput::Traffic{connections_.table(), network_->strands(), *messages_, groups},
          next_change);
      coordinators.push_back(throughput_.get());
    }
    if (!zoom_scope_) return coordinators;
    zoom_ = std::make_unique<Zoom>(
        *zoom_scope_, Zoom::Parts{*network_, scheduler_, *messages_, groups, *report_, recorder_},
        context.threads);
    network_->add_watcher(*zoom_);
    add_users_of_zoom(coordinators);
    return coordinators;
  }

  bool advance(Time limit) override {
    const bool is_at_limit = run_until(limit);
    report_->stream_events(last_event());
    return is_at_limit;
  }

  // Events that nothing waits for, such as those of strands that have ended, do not count.
  [[nodiscard]] Time next_event() const override {
    const Time of_packets = zoom_ ? zoom_->next_event() : kForever;
    const bool is_waiting = hosts_.pending_wakes() > 0 || messages_->pending_events() > 0 ||
                            network_->is_moving(last_event()) || (zoom_ && zoom_->is_awaited());
    const Time of_fluid = is_waiting ? scheduler_.next_time() : kForever;
    return std::min({of_fluid, of_packets, network_->awaited_change()});
  }

  [[nodiscard]] std::int64_t events_run() const override { return scheduler_.events_run(); }

  [[nodiscard]] Activity activity() const override {
    return {network_->strands().delivered(), last_event(), next_event() != kForever};
  }

  [[nodiscard]] bool has_work_left() const override {
    bool has_work =
        messages_->has_work_left() || hosts_.pending_wakes() > 0 || (zoom_ && zoom_->is_awaited());
    hosts_.for_each([&](const AgentRuntime& host) { has_work |= !host.is_finished(); });
    return has_work;
  }

  [[nodiscard]] Time last_event() const override {
    return std::max({hosts_.last_activity(), network_->last_end(), network_->strands().last_move(),
                     network_->outages().last_giving_up(), zoom_ ? zoom_->last_event() : 0});
  }

  void finish(StopCause cause, RunRecords& records) override {
    scheduler_.skip_to(records.sim_time);
    if (checks_ && cause != StopCause::interrupted) checks_->finish();
    if (zoom_) zoom_->finish(cause, records.sim_time);
    if (throughput_) throughput_->act(records.sim_time);
    if (progress_) progress_->on_epoch_end();
    messages_->finish();
    for (FlowCalls* job : jobs_) {
      for (const CallGroup& group : job->groups())
        write_connection_rows(group, *network_, connections_.table());
    }
    collect_records(*world_, 0, records, [this](HostId host, std::uint32_t workload) {
      return hosts_.at(host) != nullptr && hosts_.at(host)->is_at_work(workload);
    });
    hosts_.for_each([&](const AgentRuntime& host) { host.note_work_left(records); });
    collect_fluid_paths(*world_, progress_.get(), records);
    report_->finish(records);
    if (meter_) {
      meter_->finish(records, *observer_);
      report_span(cluster_.scenario, meter_.get(), records, *observer_);
    }
    add_engine_totals(records);
  }

  void explain(RunRecords& records) const override {
    if (checks_ && !needs_diagnosis(records.status))
      records.engine.checked_error = checks_->error(records);
    if (needs_diagnosis(records.status)) {
      add_diagnosis(*world_, records);
      Shortlist list(records.diagnosis);
      hosts_.for_each([&](const AgentRuntime& host) { host.list_waits(list); });
      list.close("hosts that wait");
    }
    std::ranges::move(run_warnings(*world_, records), std::back_inserter(records.warnings));
    warn_of_idle_faults(*world_, records);
    if (const Trials* trials = network_->trials(); trials != nullptr && trials->failures() > 0) {
      records.warnings.push_back(fmt::format(
          "packets gave up or stalled in {} of the flow engine's trials, so the times of that "
          "traffic are rough; check them with engine: packet and without reuse",
          trials->failures()));
    }
    warn_of_long_waits(records);
    if (auto warning = rewiring_zoom_ ? rewiring_zoom_->warning() : std::nullopt)
      records.warnings.push_back(std::move(*warning));
    if (options_.zoom && !zoom_->has_begun() && records.status == Status::complete) {
      records.warnings.push_back(zoom_scope_.value().settings().config().where.describe(
          "engine.zoom: has no effect, as it begins after the run's end at " +
          format_time(records.sim_time)));
    }
  }

 private:
  [[nodiscard]] bool has_zoom_span() const {
    return zoom_scope_ && zoom_scope_->span().from < kForever;
  }

  [[nodiscard]] bool is_rewired() const {
    const CircuitTable* circuits = cluster_.plan.topology().circuits();
    return circuits != nullptr && !circuits->changes.empty() && options_.trials &&
           !cluster_.variant.is_scale_out_free;
  }

  // Whether a zoom can hold the whole run. Under reuse, the packet engine takes over instead. A
  // zoom cannot tell how a run ends that a fault has stalled.
  [[nodiscard]] bool fits_as_packets() const {
    if (!options_.trials || zoom_scope_ || !cluster_.faults.links.empty() ||
        !cluster_.faults.receivers.empty())
      return false;
    FluidFabric fabric(*world_);
    double hops = 0;
    for (const WorkloadEntry& entry : world_->workloads)
      hops += TracedDemands(fabric, entry.workload->outlook().demands).hops();
    return hops <= options_.trials->hops_in_place();
  }

  void add_users_of_zoom(std::vector<Coordinator*>& coordinators) {
    if (has_zoom_span()) coordinators.push_back(zoom_.get());
    if (is_rewired()) {
      rewiring_zoom_ = std::make_unique<RewiringZoom>(
          *network_, *cluster_.plan.topology().circuits(), has_zoom_span() ? nullptr : zoom_.get());
      network_->add_watcher(*rewiring_zoom_);
      coordinators.push_back(rewiring_zoom_.get());
    }
    if (has_zoom_span() || !cluster_.scenario.has("reuse")) return;
    contention_zoom_ = std::make_unique<ContentionZoom>(*network_, *zoom_);
    network_->add_watcher(*contention_zoom_);
    coordinators.push_back(contention_zoom_.get());
  }

  void warn_of_long_waits(RunRecords& records) const {
    // Without a fault, it has waited for a dark circuit.
    if (cluster_.faults.links.empty() && cluster_.faults.receivers.empty()) return;
    const Time wait = network_->outages().longest_wait();
    if (records.status == Status::complete && wait > records.sim_time / 2) {
      records.warnings.push_back(fmt::format(
          "traffic that met a fault waited {}, which is most of the run, for a route or a timeout; "
          "transport.rto sets the timeout",
          format_time(wait)));
    }
  }

  FlowMessages::Agents agents() {
    return {.deliver =
                [this](const Connection& connection) {
                  hosts_.note_activity();
                  if (AgentRuntime* host = hosts_.at(connection.consumer()))
                    host->deliver(connection.workload, connection.tag);
                },
            .acknowledge =
                [this](const Connection& connection) {
                  hosts_.note_activity();
                  hosts_.at(connection.poster())->acknowledge(connection.workload, connection.tag);
                }};
  }

  // It also returns now and then, and after any trial, so that the run can be interrupted.
  bool run_until(Time limit) {
    constexpr int kStepsBetweenReturns = 20'000;
    constexpr int kStepsLikeOneOfPackets = 1000;
    const Trials* trials = network_->trials();
    const std::int64_t trials_before = trials != nullptr ? trials->count() : 0;
    for (int steps = 0; steps < kStepsBetweenReturns; ++steps) {
      const Time next = next_event();
      if (next >= kForever) return true;
      const Time until = std::min(limit, scheduler_.next_time());
      if (zoom_ && zoom_->is_behind(until)) {
        zoom_->advance(until);
        steps += kStepsLikeOneOfPackets;
      } else if (until == limit) {
        return true;
      } else {
        scheduler_.run_instant();
        network_->end_instant();
        if (trials != nullptr && trials->count() != trials_before) break;
        if (contention_zoom_ && contention_zoom_->next_time() < limit) break;
        if (rewiring_zoom_ && rewiring_zoom_->next_time() < limit) break;
      }
    }
    return false;
  }

  void add_engine_totals(RunRecords& records) const {
    const Trials* trials = network_->trials();
    records.engine = {
        .is_flow = true,
        .has_zoom = zoom_ && zoom_->has_begun(),
        .packet_bytes = (trials != nullptr ? trials->bytes() : 0) + (zoom_ ? zoom_->bytes() : 0)};
    if (has_zoom_span()) {
      records.engine.zoom_from = zoom_scope_.value().span().from;
      records.engine.zoom_until = zoom_scope_.value().span().until;
    }
    if (!cluster_.scenario.has("reuse")) return;
    records.reuse = {.is_on = true, .resumed = zoom_ ? zoom_->calls_taken_over() : 0};
    for (FlowCalls* job : jobs_) {
      for (const CallGroup& group : job->groups()) group.add_replays(records.reuse);
    }
  }

  Cluster& cluster_;
  Recorder& recorder_;
  FlowOptions options_;
  std::optional<ZoomScope> zoom_scope_;
  ConnectionSet connections_;
  Scheduler scheduler_;
  FlowHosts hosts_;
  std::vector<FlowCalls*> jobs_;            // which their workloads own
  std::unique_ptr<World> world_;            // from prepare() on; its devices never run
  std::unique_ptr<ThroughputMeter> meter_;  // likewise, if the scenario asks
  // These exist from start() on.
  RunObserver* observer_ = nullptr;
  std::unique_ptr<FlowThroughput> throughput_;
  std::unique_ptr<FluidNetwork> network_;
  std::unique_ptr<FlowMessages> messages_;
  std::unique_ptr<LinkReport> report_;
  std::unique_ptr<Checks> checks_;
  std::unique_ptr<ProgressLog> progress_;
  std::unique_ptr<Zoom> zoom_;
  std::unique_ptr<ContentionZoom> contention_zoom_;
  std::unique_ptr<RewiringZoom> rewiring_zoom_;
};

}  // namespace

std::unique_ptr<FabricEngine> make_flow_engine(Cluster& cluster, Recorder& recorder) {
  return std::make_unique<FlowEngine>(cluster, recorder);
}

}  // namespace netweave
