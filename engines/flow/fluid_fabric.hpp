#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engines/flow/link_pools.hpp"
#include "engines/flow/link_states.hpp"
#include "engines/flow/transfer.hpp"
#include "engines/flow/voq_tally.hpp"
#include "engines/packet/tree_updates.hpp"

namespace netweave {

// The fabric as the flow engine sees it: pools of links with capacities, and the footprints of
// traffic on them. An *epoch* lasts from one change of the faults or routes to the next.
class FluidFabric {
 public:
  struct Pool {
    double capacity = 0;  // bytes per picosecond
    Faults faults = {};
  };

  // It advances the world's routes and trees.
  explicit FluidFabric(const World& world);

  [[nodiscard]] Time next_change() const;
  // Begins a new epoch.
  void advance(Time now);
  // For looking ahead: begins an epoch on other routes, which must last until the next one.
  void follow(const Routes& routes);
  [[nodiscard]] std::int64_t epoch() const { return epoch_; }

  // Brings the transfer's footprint up to this epoch. Returns whether it was older.
  bool place(Transfer& transfer);
  // `chunk` is the largest message.
  Footprint footprint_of(std::span<const Payload> payloads, Bytes chunk);
  // Only its pools mean anything: those that the connection's data and replies can take.
  Footprint footprint_of(ConnectionId connection) {
    const Payload byte{connection, 1};
    return footprint_of({&byte, 1}, 1);
  }

  // Whether all links but those of scale-up switches carry anything at once.
  [[nodiscard]] bool is_scale_out_free() const { return world_.cluster.variant.is_scale_out_free; }
  [[nodiscard]] const World& world() const { return world_; }
  [[nodiscard]] const LinkStates& states() const { return states_; }
  [[nodiscard]] LinkPools& pools() { return *pools_; }
  [[nodiscard]] const LinkPools& pools() const { return *pools_; }
  [[nodiscard]] const Pool& pool(PoolId id) const { return pool_states_[id]; }
  [[nodiscard]] const Faults& faults() const { return faults_; }  // of all links
  [[nodiscard]] const SchedulingPolicy& policy_at(PoolId pool) const;
  // Those that carry data.
  [[nodiscard]] const std::vector<std::uint8_t>& classes() const { return classes_; }
  [[nodiscard]] PoolId pool_of(const Load& load) const {
    return load.resource / static_cast<std::uint32_t>(classes_.size());
  }

 private:
  // Adds up bytes by pool.
  class Sums {
   public:
    explicit Sums(std::size_t pools) : bytes_(pools) {}
    void add(PoolId pool, double bytes);
    // Takes over what `other` has for the pools that both use.
    void absorb_shared(Sums& other);
    // Leaves the sums empty.
    std::vector<Load> take(std::uint32_t classes, std::uint32_t class_index);

   private:
    std::vector<double> bytes_;
    std::vector<PoolId> used_;
  };
  // The packets of one queue pair.
  struct Train {
    double packets;
    double wire_bytes;
  };

  [[nodiscard]] bool is_free(const Link& link) const;
  void find_routes(const Routes& routes);
  void find_capacities();
  // The footprint, and the share of the data that detours in it.
  std::pair<Footprint, double> with_best_detours(std::span<const Payload> payloads, Bytes chunk);
  std::optional<double> detours_of_flows(ConnectionId id);
  Footprint footprint_of(std::span<const Payload> payloads, Bytes chunk, double detoured);
  void add_connection(const Connection& qp, double bytes, Bytes chunk, double detoured,
                      Footprint& footprint);
  // Returns the train's delay.
  double add_route(const Connection& qp, RouteTracer::Way way, Train train, Footprint& footprint);
  void add_tree(const Connection& source, double bytes, Footprint& footprint);

  const World& world_;
  LinkStates states_;
  TreeUpdates trees_;
  std::vector<std::uint8_t> classes_;
  std::unique_ptr<RouteTracer> tracer_;
  std::unique_ptr<LinkPools> pools_;
  std::vector<Pool> pool_states_;
  Faults faults_;
  std::int64_t epoch_ = 0;
  std::map<std::uint32_t, std::optional<double>> detours_of_flows_;  // by workload
  RouteTracer::Route route_;
  Sums data_;
  Sums replies_;
  VoqTally voqs_;
};

}  // namespace netweave
