#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

#include "core/coordinator.hpp"
#include "core/messaging.hpp"
#include "core/results/run_observer.hpp"
#include "core/results/run_records.hpp"

namespace netweave {

// How far the workloads have come.
struct Activity {
  Bytes delivered_bytes = 0;
  Time last_progress = 0;    // when a new byte last arrived or an agent was woken
  bool is_awaiting = false;  // a wake or a replay is pending, which needs no packet

  void add(const Activity& other) {
    delivered_bytes += other.delivered_bytes;
    last_progress = std::max(last_progress, other.last_progress);
    is_awaiting |= other.is_awaiting;
  }
};

// What a run gives its engines. It outlives the call of Engine::finish.
struct RunContext {
  int threads = 0;  // zero means as many as help
  RunObserver& observer;
  std::function<Activity()> activity;  // of all engines together
};

// One way to simulate the network. Each workload runs on one engine, and a run advances all its
// engines together. The functions are called in the order in which they stand here.
class Engine {
 public:
  virtual ~Engine() = default;

  // Returns the Network on which the workload at this position declares its connections and agents.
  [[nodiscard]] virtual std::unique_ptr<Network> network_for(std::uint32_t workload) = 0;
  // Called once all workloads and faults are known. Throws an InputError for what it cannot run.
  virtual void prepare() {}

  // Returns its coordinators, in the order in which they act at one instant.
  virtual std::vector<Coordinator*> start(const RunContext& context) = 0;
  // Runs the events before `limit`, or before the time that one of its coordinators then asks for.
  // Returns false if it has paused earlier, so that the caller can report progress.
  virtual bool advance(Time limit) = 0;

  // Returns a lower bound on the time of the next event, or kForever when none is left.
  [[nodiscard]] virtual Time next_event() const = 0;
  [[nodiscard]] virtual std::int64_t events_run() const = 0;
  // The next three functions may be slow, as they can visit every host.
  [[nodiscard]] virtual Activity activity() const = 0;
  [[nodiscard]] virtual bool has_work_left() const = 0;
  // The time of the last thing that happened, apart from timers that came to nothing.
  [[nodiscard]] virtual Time last_event() const = 0;

  // Adds its rows to the records, which hold the run's end and a row for each workload.
  virtual void finish(StopCause cause, RunRecords& records) = 0;
  // Adds its diagnosis and warnings, once the records have the run's status.
  virtual void explain(RunRecords& records) const = 0;
};

}  // namespace netweave
