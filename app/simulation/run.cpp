#include "app/simulation/run.hpp"

#include <algorithm>

#include "app/simulation/stall_watch.hpp"
#include "app/simulation/telemetry_sampler.hpp"
#include "net/deadlock.hpp"

namespace netweave {
namespace {

Partition partition_of(const World& world) {
  Partition partition = world.fabric.partition();
  if (world.traffic.uses_signals()) {
    partition.lookahead = std::min(partition.lookahead, world.traffic.table().signal_delay - 1);
  }
  return partition;
}

int threads_for(const World& world, int asked) {
  // Below this many hosts a thread, the windows hold too little to pay for meeting.
  constexpr int kHostsPerThread = 32;
  const auto processes = static_cast<int>(world.fabric.partition().position.size());
  const auto helpful =
      std::min(usable_cores(), static_cast<int>(world.hosts.size()) / kHostsPerThread);
  return std::clamp(asked > 0 ? asked : helpful, 1, processes);
}

class Run {
 public:
  Run(World& world, int threads, RunObserver& observer)
      : world_(world),
        observer_(observer),
        kernel_(world.fabric.nodes(), partition_of(world), threads),
        sampler_(world.scenario, world.fabric, observer),
        watch_(world),
        probes_(world.probes) {
    world.fabric.connect_threads(threads);
    const Settings stop = world.scenario.section("stop");
    if (stop.has("time")) stop_time_ = stop.time("time");
    for (const WorkloadSet::Job& job : world.traffic.jobs()) {
      total_bytes_ += static_cast<double>(job.workload->total_bytes());
    }
  }

  Ending to_the_end() {
    Ending ending = advance();
    if (ending.cause == Ending::Cause::time_limit) watch_.finds_deadlock(ending.time);
    sampler_.finish(ending.time);
    stream(ending.time);
    ending.deadlock = ending.cause == Ending::Cause::out_of_events
                          ? find_deadlock(world_.fabric, kForever)
                          : watch_.deadlock();
    kernel_.for_each_pending([&](const Arrival& arrival) {
      ending.packets_on_links += static_cast<int>((arrival.port & kLinkFrameBit) == 0);
    });
    return ending;
  }

 private:
  Ending advance() {
    using enum Ending::Cause;
    for (;;) {
      LiveRoutes& routes = world_.fabric.live_routes();
      const Time limit =
          std::min({routes.next_change(), sampler_.next_cut(), watch_.next_check(), stop_time_});
      const bool is_at_limit = kernel_.advance(limit);
      if (kernel_.next_time() >= kForever)
        return {out_of_events, world_.last_activity(kernel_), {}};
      const Time now = std::min(limit, kernel_.next_time());
      stream(kernel_.last_arrival());
      if (!observer_.on_progress({now, fraction_done(now)})) return {interrupted, now, {}};
      if (!is_at_limit) continue;
      if (now == stop_time_)
        return {time_limit, world_.has_work_left() ? now : world_.last_activity(kernel_), {}};
      if (now == watch_.next_check() && watch_.check())
        return {no_progress, world_.last_activity(kernel_), {}};
      if (now == routes.next_change()) routes.advance(now);
      if (now == sampler_.next_cut()) sampler_.cut(kernel_.next_time());
    }
  }

  [[nodiscard]] double fraction_done(Time now) const {
    const auto delivered = static_cast<double>(world_.progress().delivered_bytes);
    return std::max(delivered / std::max(total_bytes_, 1.0),
                    static_cast<double>(now) / static_cast<double>(stop_time_ + 1));
  }

  void stream(Time until) {
    world_.fabric.take_events(until, events_);
    if (!events_.empty()) observer_.on_events(events_);
    probes_.stream(observer_);
  }

  World& world_;
  RunObserver& observer_;
  Kernel kernel_;
  TelemetrySampler sampler_;
  StallWatch watch_;
  Probes& probes_;
  Time stop_time_ = kForever;
  double total_bytes_ = 0;
  std::vector<LinkEvent> events_;
};

}  // namespace

Ending run_world(World& world, int threads, RunObserver& observer) {
  return Run(world, threads_for(world, threads), observer).to_the_end();
}

}  // namespace netweave
