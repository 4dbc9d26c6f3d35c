#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "core/kernel/kernel.hpp"
#include "core/ranks/split.hpp"
#include "net/fabric_plan.hpp"
#include "net/faults/fault.hpp"
#include "net/links/device.hpp"
#include "net/route_survey.hpp"
#include "net/routing/graph_channels.hpp"
#include "net/routing/live_routes.hpp"
#include "net/switch/plan.hpp"
#include "net/trees/tree.hpp"

namespace netweave {

// The devices, wired together and sized for their traffic.
class Fabric {
 public:
  using HostFactory = std::function<std::unique_ptr<Device>(Wiring, const Routes&)>;

  // `plan` and `trees` must outlive it. The devices of other MPI ranks are null.
  Fabric(const FabricPlan& plan, const TrafficFacts& traffic, const FaultPlan& faults,
         const Settings& reconvergence, std::uint64_t seed, const TreeTable& trees,
         const HostFactory& make_host, Split split, int threads = 1);

  // What a part of a fabric has in place of the whole one's.
  struct Part {
    std::vector<bool> is_built;  // by node; no packet may be sent to any other
    const FaultPlan& faults;
    std::shared_ptr<LiveRoutes> routes;
    const TreeTable& trees;
    std::uint64_t loss_seed;
  };

  // Builds some of the devices anew, with the sizes that they have in `whole`, which must outlive
  // it. The other devices are null, so only nodes() and devices() may be used to reach them.
  Fabric(const Fabric& whole, const TrafficFacts& traffic, const Part& part,
         const HostFactory& make_host);

  [[nodiscard]] const Topology& topology() const { return plan_.topology(); }
  [[nodiscard]] const Split& split() const { return split_; }
  [[nodiscard]] const Partition& partition() const { return partition_; }
  [[nodiscard]] std::span<const std::unique_ptr<Device>> devices() const { return devices_; }
  LiveRoutes& live_routes() { return *live_routes_; }
  [[nodiscard]] const LiveRoutes& live_routes() const { return *live_routes_; }
  [[nodiscard]] const std::shared_ptr<LiveRoutes>& shared_routes() const { return live_routes_; }
  // Those that the devices follow.
  [[nodiscard]] const Routes& routes() const {
    return live_routes_->ever_change() ? *live_routes_ : plan_.network_routes();
  }
  // Null unless the topology is a graph with lossless traffic.
  [[nodiscard]] const GraphChannels* graph_channels() const { return channels_.get(); }
  // How a switch divides its buffer at the start of the run.
  [[nodiscard]] const SwitchPlan& plan_of(NodeId node) const { return *plan_of_[node]; }
  // The seed of a switch's own random streams.
  [[nodiscard]] std::uint64_t seed_of(NodeId node) const;
  // The longest that a packet can wait in one switch of such a route, pauses aside.
  [[nodiscard]] Time longest_wait(const RouteFacts& route, bool is_in_server) const;

  // The nodes for the kernel; then, once they have joined it, connect_threads().
  [[nodiscard]] std::vector<Node*> nodes() const;
  void connect_threads(int threads);
  // For the time between windows.
  Extensions& extensions() { return locals_.front().extensions; }
  // After the run. All devices are then null.
  void free_devices();

  // Between windows. `keys` are those of the section "switch" that may change during a run. `check`
  // runs once they have been read, and may still refuse them. The switches may set timers.
  void change_switches(std::span<const NodeId> nodes, const Config& keys, Time now,
                       const std::function<void()>& check = {});
  using ChangeWatcher = std::function<void(const Switch& node, const SwitchPlan& plan, Time now)>;
  void watch_changes(ChangeWatcher watcher) { change_watcher_ = std::move(watcher); }

  // It needs the devices at both ends.
  [[nodiscard]] LinkTotals totals(const Link& link, Time now) const;
  // Replaces `events` with those since the last call, up to `until`, in time order. The first MPI
  // rank gets those of all.
  void take_events(Time until, std::vector<LinkEvent>& events);

 private:
  void build(const TrafficFacts& traffic, const Part& part, const HostFactory& make_host,
             int threads);
  // Notes each size of the links' credits in the scenario's findings, or throws if it is too small.
  void check_credits() const;
  [[nodiscard]] Wiring wire(NodeId node, const TrafficFacts& traffic) const;
  // As much of a node's wiring as its sizes depend on.
  [[nodiscard]] Wiring wire_for_sizes(NodeId node) const;
  // The traffic as a node sees it: a scale-up switch carries larger units.
  [[nodiscard]] TrafficFacts seen_by(NodeId node, TrafficFacts traffic) const;
  [[nodiscard]] TrafficFacts on_link(const Link& link, TrafficFacts traffic) const;
  void note_waits(NodeId node, const SwitchPlan& sizes);
  [[nodiscard]] std::vector<PortShape> shapes_of(NodeId node, std::span<const Port> ports,
                                                 std::span<const PortDetail> details,
                                                 const TrafficFacts& traffic) const;
  void plan_switch(const Wiring& wiring, const TrafficFacts& traffic);
  void check_later_overrides() const;
  void list_fault_events(const FaultPlan& faults);

  const FabricPlan& plan_;
  std::uint64_t seed_;
  std::shared_ptr<LiveRoutes> live_routes_;
  Split split_;
  Partition partition_;
  std::map<LinkId, Rate> threshold_rates_;  // where faults scale the thresholds
  Time credit_drain_ = 0;                   // of all the network's credits, through one link
  std::map<std::pair<const SwitchModel*, std::vector<PortShape>>, SwitchPlan> switch_plans_;
  std::vector<const SwitchPlan*> plan_of_;  // by node
  std::map<PortShape, Time> longest_waits_;
  Time longest_wait_in_servers_ = 0;
  std::vector<std::unique_ptr<Device>> devices_;
  TrafficFacts traffic_;
  std::unique_ptr<GraphChannels> channels_;
  Extensions::Shape extension_;
  BlockPool extension_pool_;
  std::vector<ThreadLocals> locals_;
  ChangeWatcher change_watcher_;
  std::vector<LinkEvent> fault_events_;  // the latest first
};

}  // namespace netweave
