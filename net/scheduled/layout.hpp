#pragma once

#include <span>
#include <vector>

#include "net/fabric_plan.hpp"

namespace netweave {

// Where hosts are attached to a scheduled fabric, and how far apart its leaves are.
class ScheduledLayout {
 public:
  // A port by which packets leave the fabric for a host.
  struct Exit {
    NodeId leaf;
    PortId port;
    std::uint32_t target;
  };
  // A leaf, as the routes lead to it that go to `host` and to all hosts on the same leaves.
  struct Target {
    NodeId leaf;  // kNoId for whichever of them is reached
    HostId host;
    bool is_only_leaf;
  };

  // The plan must outlive it.
  explicit ScheduledLayout(const FabricPlan& plan);

  [[nodiscard]] const FabricPlan& plan() const { return plan_; }
  [[nodiscard]] std::span<const NodeId> switches() const { return switches_; }
  // Of a switch, in switches().
  [[nodiscard]] std::uint32_t index_of(NodeId node) const { return index_of_[node]; }
  [[nodiscard]] bool is_leaf(NodeId node) const;
  [[nodiscard]] bool is_fabric_port(NodeId node, PortId port) const {
    return plan_.topology().links_from(node)[port].spec.cells.is_used();
  }

  [[nodiscard]] std::span<const Exit> exits(HostId host) const { return exits_[host]; }
  [[nodiscard]] std::span<const Target> targets() const { return targets_; }
  [[nodiscard]] std::uint32_t any_leaf_of(HostId host) const { return any_leaf_of_[host]; }

  // The time that a control cell takes between the leaves on the way from `node` to `dst`.
  [[nodiscard]] Time crossing(NodeId node, HostId dst) const;
  [[nodiscard]] Time longest_crossing() const { return longest_crossing_; }

 private:
  [[nodiscard]] std::vector<Exit> find_exits(HostId host) const;
  [[nodiscard]] Time crossing_of(const Link& link) const;

  const FabricPlan& plan_;
  std::vector<NodeId> switches_;
  // These three are by node.
  std::vector<std::uint32_t> index_of_;
  std::vector<std::vector<Exit>> exits_;
  std::vector<std::uint32_t> any_leaf_of_;
  std::vector<Target> targets_;
  Time longest_crossing_ = 0;
};

}  // namespace netweave
