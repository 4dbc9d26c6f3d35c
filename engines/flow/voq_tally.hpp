#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "engines/flow/link_pools.hpp"
#include "net/switch/ingress_queues.hpp"

namespace netweave {

// Finds the VOQs from which the loads of one footprint come.
class VoqTally {
 public:
  // It stays empty in a fabric without VOQs.
  explicit VoqTally(const FabricPlan& plan);

  // `bytes` are one queue pair's on `route`.
  void add(const RouteTracer::Route& route, unsigned traffic_class, double bytes,
           const RouteTracer& tracer, LinkPools& pools);
  // Returns those of each load, or none at all, and leaves the tally empty.
  std::vector<Voqs> take(std::span<const Load> loads, std::uint32_t classes);

 private:
  // Names a set by its least and greatest hash, which repeats of a member do not change.
  struct SetName {
    std::uint64_t least = ~std::uint64_t{0};
    std::uint64_t greatest = 0;

    void add(std::uint64_t hash);
    [[nodiscard]] std::uint64_t value() const;
  };
  struct OfPool {
    SetName queues;
    SetName exits;
    double busiest = 0;  // the bytes of a queue
  };

  const Topology& topology_;
  const IngressQueues* queues_;
  std::unordered_map<std::uint64_t, double> by_queue_;
  std::unordered_map<PoolId, OfPool> by_pool_;
};

}  // namespace netweave
