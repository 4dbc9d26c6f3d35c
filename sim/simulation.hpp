#pragma once

#include <memory>

#include "core/ranks/ranks.hpp"
#include "core/settings.hpp"
#include "net/analysis/latency_budget.hpp"
#include "sim/results.hpp"

namespace netweave {

class PacketEngine;
struct World;

// A scenario made ready to run. Simulations share nothing, so several may run in one process.
class Simulation {
 public:
  // `scenario` must be the section "scenario". Every fault in it or its input files is thrown from
  // here as an InputError. Warnings and derived facts are added to its findings.
  // With several ranks, all must make the same calls, and only the first gets the results.
  // `threads` are for the work before and after the run; zero means one for each core.
  explicit Simulation(const Settings& scenario, const Ranks& ranks = {}, int threads = 1);
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  [[nodiscard]] std::size_t link_count() const;
  [[nodiscard]] const Topology& topology() const;
  // The devices, connections and workloads, for looking ahead.
  [[nodiscard]] const World& world() const;
  [[nodiscard]] bool uses_flows() const;
  [[nodiscard]] const FabricFacts& fabric_facts() const;
  // Returns the latency budget of the largest packet that the workloads send.
  [[nodiscard]] LatencyBudget latency_budget() const;
  // Returns empty results whose summary has the same keys as the run's will.
  [[nodiscard]] Results blank_results() const;
  // A simulation can be run only once. With zero `threads`, it uses as many as help.
  Results run(int threads, RunObserver& observer);

  // The same in steps: start(), any number of calls of advance(), and finish(), which runs the
  // rest. The observer must last until then.
  void start(int threads, RunObserver& observer);
  // Runs all events before that time, which is not before now(). Returns false once the run has
  // ended.
  bool advance(Time until);
  Results finish();

  // These are for the time between steps.
  [[nodiscard]] Time now() const;
  [[nodiscard]] Bytes delivered_bytes() const;
  [[nodiscard]] const RecordedOutputs& outputs() const;
  // Throws an InputError under the flow engine, whose devices stand idle.
  PacketEngine& live_engine();

 private:
  struct Parts;
  struct Running;
  std::unique_ptr<Parts> parts_;
  std::unique_ptr<Running> running_;
};

}  // namespace netweave
