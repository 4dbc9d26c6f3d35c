#pragma once

#include <memory>

#include "engines/cluster.hpp"
#include "engines/packet/fabric_engine.hpp"

namespace netweave {

class ConnectionSet;
class PacketMeasures;

// Simulates every packet on the parallel kernel.
class PacketEngine final : public FabricEngine {
 public:
  // `cluster` must outlive it.
  explicit PacketEngine(Cluster& cluster);
  ~PacketEngine() override;

  [[nodiscard]] std::unique_ptr<Network> network_for(std::uint32_t workload) override;
  void prepare() override;
  [[nodiscard]] const World& world() const override { return *world_; }
  World& world() { return *world_; }

  std::vector<Coordinator*> start(const RunContext& context) override;
  bool advance(Time limit) override;
  // For nodes that were changed between two calls of advance().
  void note_new_timers(std::span<const NodeId> nodes);

  [[nodiscard]] Time next_event() const override;
  [[nodiscard]] std::int64_t events_run() const override;
  [[nodiscard]] Activity activity() const override;
  [[nodiscard]] bool has_work_left() const override;
  [[nodiscard]] Time last_event() const override;

  void finish(StopCause cause, RunRecords& records) override;
  void explain(RunRecords& records) const override;

 private:
  struct Running;

  // Passes the link events up to that time, and the probes' samples, to the observer.
  void stream(Time until);

  Cluster& cluster_;
  std::unique_ptr<ConnectionSet> connections_;
  std::vector<Workload*> split_workloads_;    // those whose agents are on several MPI ranks
  std::unique_ptr<World> world_;              // from prepare() on
  std::unique_ptr<PacketMeasures> measures_;  // likewise
  std::unique_ptr<Running> running_;          // from start() to finish()
};

}  // namespace netweave
