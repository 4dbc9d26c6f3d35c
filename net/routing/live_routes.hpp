#pragma once

#include <map>
#include <memory>
#include <vector>

#include "core/settings.hpp"
#include "net/faults/fault.hpp"
#include "net/routing/routes.hpp"

namespace netweave {

// The routes of a fabric whose links fail. Soon after a failure the nodes at its two ends stop
// using the link; much later all nodes change to the shortest paths of what is left. Repairs take
// as long to be noticed. A link that is down from the start is avoided from the start.
class LiveRoutes final : public Routes {
 public:
  // `whole` numbers the faults' links; `network` is the part of it that `healthy` routes. All
  // three must outlive this.
  LiveRoutes(const Topology& whole, const Topology& network, const Routes& healthy,
             const FaultPlan& faults, const Settings& reconvergence);

  [[nodiscard]] std::span<const PortId> next_hops(NodeId node, HostId dst) const override;
  [[nodiscard]] std::vector<LinkId> longest_route() const override {
    return healthy_.longest_route();
  }
  [[nodiscard]] int most_hops() const override { return healthy_.most_hops(); }
  [[nodiscard]] bool is_uniform() const override { return false; }

  // The same routes as they were at time 0, to go through their changes again.
  [[nodiscard]] LiveRoutes rewound() const { return {network_, healthy_, schedule_}; }

  // The links that all nodes avoid, by id: from the start, and after each change of that set.
  [[nodiscard]] std::vector<std::vector<bool>> stages() const;

  // Whether no link is being avoided.
  [[nodiscard]] bool are_intact() const { return are_intact_; }
  // Whether all nodes now follow other routes than the healthy ones.
  [[nodiscard]] bool have_reconverged() const { return reconverged_ != nullptr; }
  [[nodiscard]] bool ever_change() const { return !schedule_.empty(); }
  [[nodiscard]] Time last_change() const { return ever_change() ? schedule_.back().time : kNever; }
  // Of the latest change that has been made, or 0.
  [[nodiscard]] Time changed_at() const {
    return changes_made_ == 0 ? 0 : schedule_[changes_made_ - 1].time;
  }
  [[nodiscard]] Time next_change() const {
    return changes_made_ == schedule_.size() ? kForever : schedule_[changes_made_].time;
  }
  // Makes the changes that are due. No other thread may be running.
  void advance(Time now);

 private:
  struct Change {
    Time time;
    LinkId link;  // of the network
    int step;     // +1 when it is found down, -1 when found up again; 0 for a planned change
    bool is_global;
  };
  // The live ports of the port sets that a node with a dead port has been given.
  using Survivors = std::map<std::pair<const PortId*, std::size_t>, std::vector<PortId>>;

  LiveRoutes(const Topology& network, const Routes& healthy, std::vector<Change> schedule);

  static std::vector<Change> schedule_of(const Topology& whole, const Topology& network,
                                         const Routes& healthy, const FaultPlan& faults,
                                         const Settings& reconvergence);

  const Topology& network_;
  const Routes& healthy_;
  const Routes* current_;
  std::shared_ptr<const Routes> reconverged_;
  std::vector<Change> schedule_;  // in the order of time
  std::size_t changes_made_ = 0;
  bool are_intact_ = true;
  std::vector<int> local_outages_;  // by link
  std::vector<int> global_outages_;
  // By node; null while all its ports are live. Each is filled only by its node's own thread.
  std::vector<std::unique_ptr<Survivors>> survivors_;
};

}  // namespace netweave
