#pragma once

#include <memory>
#include <vector>

#include "net/fabric_plan.hpp"

namespace netweave {

class GroupRoutes;

// The routes between two hosts, with each figure at its worst.
struct RouteFacts {
  Time round_trip = 0;  // of a packet and its reply, stored and forwarded
  Rate slowest_link = kFastestRate;
  int switches = 0;
  bool forks = false;
  // What a switch on the way does.
  bool trims = false;
  bool reorders = false;
  bool sprays = false;
  NicPorts nic = {};

  auto operator<=>(const RouteFacts&) const = default;
};

// The worst of all routes in the network, used or not. `bytes` is a packet and its reply.
RouteFacts whole_network(const FabricPlan& fabric, Bytes bytes);
// A route through a scale-up switch, of which the fabric must have one.
RouteFacts within_a_server(const FabricPlan& fabric, Bytes bytes);

// Finds which links the traffic between servers can take, so that nothing is derived from the
// others. It is quickest when the calls for one destination come together.
class RouteSurvey {
 public:
  // `fabric` must outlive it.
  explicit RouteSurvey(const FabricPlan& fabric);

  // Goes by these routes from now on, wherever they still reach. Call it before any enter().
  void prefer(std::unique_ptr<Routes> surviving);

  // The hosts differ. `bytes` is a packet and its reply.
  RouteFacts facts(HostId src, HostId dst, Bytes bytes);
  Time round_trip(HostId src, HostId dst, Bytes bytes);
  // The longest round trip that has been entered on any link between the two.
  Time longest_beside(HostId src, HostId dst, Bytes bytes);

  // Enters a round trip on both directions of each cable between the two, or of all cables.
  void enter(HostId src, HostId dst, Time round_trip);
  void enter_everywhere(Time round_trip);
  // By link of the whole topology: the longest entered, or 0 where no traffic is expected.
  [[nodiscard]] std::span<const Time> round_trips() const { return round_trips_; }
  // Frees what it keeps by node, which a later call makes anew.
  void shrink();

 private:
  // What lies between a node and the present destination.
  struct Onward {
    RouteFacts route;
    Time longest_entered = 0;
    std::uint64_t epoch = 0;
  };
  struct Entered {
    HostId dst = kNoId;
    Time round_trip = 0;
  };

  [[nodiscard]] std::span<const PortId> next_hops(NodeId node, HostId dst) const;
  [[nodiscard]] bool is_uniform() const { return !surviving_ && routes_.is_uniform(); }
  [[nodiscard]] bool may_detour(HostId src, HostId dst) const;
  const Onward& survey(HostId src, HostId dst, Bytes bytes);
  const Onward& follow(NodeId node);
  void enter_from(NodeId node, HostId dst, Time round_trip);
  void enter_up_to_leaves(NodeId node, HostId dst, Time round_trip);
  void enter_on(const Link& link, Time round_trip);
  [[nodiscard]] bool is_entered_on_first_route(HostId src, HostId dst, Time round_trip) const;

  const FabricPlan& fabric_;
  const Topology& topology_;
  const Routes& routes_;
  std::unique_ptr<Routes> surviving_;
  const GroupRoutes* groups_;          // null unless data can detour through a third group
  std::vector<LinkId> longest_route_;  // where it can
  std::vector<Time> round_trips_;
  std::vector<Onward> onward_;    // by node; valid in its epoch
  std::vector<Entered> entered_;  // by node: what all links from there on already have
  HostId dst_ = kNoId;
  Bytes bytes_ = 0;
  std::uint64_t epoch_ = 1;
};

}  // namespace netweave
