#include "engines/packet/run.hpp"

#include <algorithm>

#include "core/kernel/cores.hpp"
#include "engines/packet/reuse/reuse.hpp"
#include "engines/packet/stall_watch.hpp"
#include "engines/packet/telemetry_sampler.hpp"
#include "net/deadlock.hpp"

namespace netweave {
namespace {

Partition partition_of(const World& world, const Reuse* reuse) {
  Partition partition = world.fabric.partition();
  if (world.traffic.uses_signals()) {
    partition.lookahead = std::min(partition.lookahead, world.traffic.table().signal_delay - 1);
  }
  if (reuse != nullptr) partition.lookahead = std::min(partition.lookahead, Reuse::kReviewDelay);
  return partition;
}

int threads_for(const World& world, int asked) {
  // Below this many busy hosts a thread, the windows hold too little to pay for meeting.
  constexpr int kHostsPerThread = 32;
  const auto processes = static_cast<int>(world.fabric.partition().position.size());
  const auto busy_hosts =
      static_cast<int>(std::min(world.hosts.size(), 2 * world.traffic.table().connections.size()));
  const int helpful = std::min(usable_cores(), busy_hosts / kHostsPerThread);
  return std::clamp(asked > 0 ? asked : helpful, 1, processes);
}

class Run {
 public:
  Run(World& world, int threads, bool spares_threads, RunObserver& observer, Reuse* reuse)
      : world_(world),
        observer_(observer),
        reuse_(reuse),
        kernel_(world.fabric.nodes(), partition_of(world, reuse), threads,
                reuse != nullptr ? &reuse->stop_request() : nullptr),
        sampler_(world.scenario, LinkSampler(world.fabric, kernel_, reuse), observer),
        watch_(world) {
    world.fabric.connect_threads(threads);
    if (reuse != nullptr) reuse->connect_threads(threads);
    if (spares_threads) kernel_.spare_threads();
    const Settings stop = world.scenario.section("stop");
    if (stop.has("time")) stop_time_ = stop.time("time");
    for (const WorkloadSet::Job& job : world.traffic.jobs()) {
      total_bytes_ += static_cast<double>(job.workload->total_bytes());
    }
  }

  Ending to_the_end() {
    Ending ending = advance();
    if (ending.cause == Ending::Cause::time_limit) watch_.finds_deadlock(ending.time);
    if (reuse_ != nullptr) reuse_->finish(ending.time);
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
    LiveRoutes& routes = world_.fabric.live_routes();
    for (;;) {
      const Time own_limit =
          std::min({routes.next_change(), sampler_.next_cut(), watch_.next_check(), stop_time_});
      const bool is_at_limit = kernel_.advance(std::min(own_limit, next_review()));
      if (next_event() >= kForever) return {out_of_events, world_.last_activity(kernel_), {}};
      const Time now = std::min({own_limit, next_review(), kernel_.next_time()});
      stream(kernel_.last_arrival());
      if (!report(now)) return {interrupted, now, {}};
      if (!is_at_limit) continue;
      if (now == stop_time_)
        return {time_limit, world_.has_work_left() ? now : world_.last_activity(kernel_), {}};
      if (now == watch_.next_check() && watch_.check(is_replaying()))
        return {no_progress, world_.last_activity(kernel_), {}};
      if (now == routes.next_change()) routes.advance(now);
      while (now == next_review()) reuse_->review(now, kernel_);
      if (now == sampler_.next_cut()) sampler_.cut(is_replaying() ? now : next_event());
    }
  }

  [[nodiscard]] Time next_review() const {
    return reuse_ != nullptr ? reuse_->next_review() : kForever;
  }
  [[nodiscard]] Time next_event() const {
    return std::min(kernel_.next_time(), reuse_ != nullptr ? reuse_->next_due() : kForever);
  }
  [[nodiscard]] bool is_replaying() const { return reuse_ != nullptr && reuse_->is_replaying(); }

  // Returns whether to go on.
  bool report(Time now) {
    // The count visits every host, so it is renewed only once far more events than that have run.
    constexpr std::int64_t kEventsPerHost = 32;
    if (kernel_.events() >= recount_at_) {
      recount_at_ = kernel_.events() + (kEventsPerHost * std::ssize(world_.hosts));
      delivered_bytes_ = world_.progress().delivered_bytes;
      shares_done_.clear();
      for (const WorkloadSet::Job& job : world_.traffic.jobs()) {
        if (const auto share = job.workload->progress()) shares_done_.push_back(*share);
      }
    }
    return observer_.on_progress(
        {now, std::max(share_of_work_done(),
                       static_cast<double>(now) / static_cast<double>(stop_time_ + 1))});
  }

  // All bytes together count as much as each workload that has none.
  [[nodiscard]] double share_of_work_done() const {
    const Bytes skipped = reuse_ != nullptr ? reuse_->skipped().totals.skipped_bytes : 0;
    double parts = total_bytes_ > 0 ? 1 : 0;
    double done = static_cast<double>(delivered_bytes_ + skipped) / std::max(total_bytes_, 1.0);
    for (const double share : shares_done_) {
      done += share;
      ++parts;
    }
    return done / std::max(parts, 1.0);
  }

  void stream(Time until) {
    world_.fabric.take_events(until, events_);
    if (!events_.empty()) observer_.on_events(events_);
    world_.probes.stream(observer_);
  }

  World& world_;
  RunObserver& observer_;
  Reuse* reuse_;
  Kernel kernel_;
  TelemetrySampler sampler_;
  StallWatch watch_;
  Bytes delivered_bytes_ = 0;
  std::vector<double> shares_done_;  // of the workloads that send nothing
  std::int64_t recount_at_ = 0;
  Time stop_time_ = kForever;
  double total_bytes_ = 0;
  std::vector<LinkEvent> events_;
};

}  // namespace

Ending run_world(World& world, int threads, RunObserver& observer, Reuse* reuse) {
  return Run(world, threads_for(world, threads), threads == 0, observer, reuse).to_the_end();
}

}  // namespace netweave
