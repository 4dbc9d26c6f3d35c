#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "engines/flow/fluid_fabric.hpp"
#include "workloads/outlook.hpp"

namespace netweave {

// One workload's demands on their real routes, as if it had the fabric to itself.
class TracedDemands final : public Pace {
 public:
  // `fabric` must outlive it.
  TracedDemands(FluidFabric& fabric, std::span<const Demand> demands);

  // The wire bytes of the data in the whole run, by pool. Where groups or connections are sampled,
  // only sums over many pools are meaningful.
  [[nodiscard]] const std::vector<double>& pool_bytes() const { return pool_bytes_; }
  // About what they all cost as packets, and what one of each demand does.
  [[nodiscard]] double hops() const { return hops_; }
  [[nodiscard]] const std::vector<double>& hops_of_one() const { return hops_of_one_; }

  [[nodiscard]] Time call(const Recipe& recipe) const override;
  Passage message(ConnectionId connection, Bytes bytes, Time now) override;

 private:
  struct Message {
    Bytes bytes = -1;
    Footprint footprint;
  };
  using Indices = std::vector<std::size_t>;  // of demands

  void add_messages(const Indices& messages);
  // For calls that are made at the same time.
  void add_calls(const Indices& calls);
  void count(const Footprint& footprint, double times);
  [[nodiscard]] Footprint footprint_of(const Demand& call);
  [[nodiscard]] Footprint footprint_of(ConnectionId connection, Bytes bytes);

  FluidFabric& fabric_;
  std::span<const Demand> demands_;  // during construction
  std::vector<double> pool_bytes_;
  double hops_ = 0;
  std::vector<double> hops_of_one_;
  std::unordered_map<const Recipe*, double> link_times_;
  std::unordered_map<ConnectionId, Message> last_messages_;
  std::vector<double> busy_until_;  // by pool
};

}  // namespace netweave
