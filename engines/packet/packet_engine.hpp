#pragma once

#include <memory>

#include "core/engine.hpp"
#include "engines/cluster.hpp"

namespace netweave {

class ConnectionSet;
class Reuse;
struct World;

// Simulates every packet on the parallel kernel. It also reports the fabric's nodes and links, so
// every run has one.
class PacketEngine final : public Engine {
 public:
  // `cluster` must outlive it.
  explicit PacketEngine(Cluster& cluster);
  ~PacketEngine() override;

  [[nodiscard]] std::unique_ptr<Network> network_for(std::uint32_t workload) override;
  void prepare() override;
  // The wire size of the largest packet that the workloads send. It is known after prepare().
  [[nodiscard]] Bytes largest_packet() const;

  std::vector<Coordinator*> start(const RunContext& context) override;
  bool advance(Time limit) override;

  [[nodiscard]] Time next_event() const override;
  [[nodiscard]] std::int64_t events_run() const override;
  [[nodiscard]] Activity activity() const override;
  [[nodiscard]] bool has_work_left() const override;
  [[nodiscard]] Time last_event() const override;

  void finish(StopCause cause, RunRecords& records) override;
  void explain(RunRecords& records) const override;

 private:
  struct Running;

  [[nodiscard]] bool is_replaying() const;
  // Passes the link events up to that time, and the probes' samples, to the observer.
  void stream(Time until);

  Cluster& cluster_;
  std::unique_ptr<ConnectionSet> connections_;
  std::unique_ptr<World> world_;      // from prepare() on
  std::unique_ptr<Reuse> reuse_;      // null unless the scenario asks for it
  std::unique_ptr<Running> running_;  // from start() to finish()
};

}  // namespace netweave
