#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/settings.hpp"
#include "net/topology.hpp"

namespace netweave {

class FabricPlan;
class Routes;
class Switch;
struct Blueprint;
struct FaultPlan;
struct Partition;
struct SwitchModel;
struct SwitchPlan;
struct TrafficFacts;
struct Wiring;

// A design in which the switches outside the servers work together as one, in place of each
// forwarding by itself. It spreads traffic over the routes, and hosts still see it in order.
class SwitchArchitecture {
 public:
  // Takes the arguments of Switch's constructor.
  using SwitchFactory = std::function<std::unique_ptr<Switch>(
      Wiring, const SwitchModel&, const SwitchPlan&, const Routes&, const TrafficFacts&,
      std::uint64_t seed)>;
  // Sets `by_port` to the ratio in which a switch spreads traffic for `dst` over `candidates`.
  using Spreading = std::function<void(NodeId node, HostId dst, std::span<const PortId> candidates,
                                       std::vector<double>& by_port)>;

  virtual ~SwitchArchitecture() = default;

  // Set-up calls these two in turn. The first may change the links, and the second refuse the plan.
  virtual void shape(Blueprint& blueprint) const = 0;
  virtual void fit(const FabricPlan& plan) = 0;

  // How long a packet of an idle fabric waits to be let in.
  [[nodiscard]] virtual Time entry_wait(HostId src, HostId dst, unsigned traffic_class) const = 0;
  // For the flow engine, with the outages that are known at `now`.
  [[nodiscard]] virtual Spreading spreading(const FaultPlan& faults, Time now) const = 0;
  // For one set of devices, which `partition` must outlive.
  [[nodiscard]] virtual SwitchFactory switches(const FaultPlan& faults,
                                               const Partition& partition) const = 0;
};

// For the category "architecture". Null stands for switches that each forward by themselves.
using ArchitectureMaker = std::unique_ptr<SwitchArchitecture> (*)(const Settings&);

}  // namespace netweave
