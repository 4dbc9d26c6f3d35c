#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "net/fabric_plan.hpp"
#include "net/faults/fault.hpp"
#include "net/trees/atp_planner.hpp"
#include "net/trees/tree.hpp"

namespace netweave {

// Lays out reduction trees at set-up, first come first served, as an aggregation manager would.
class TreePlanner {
 public:
  struct Request {
    std::span<const HostId> sources;
    std::span<const HostId> destinations;
    std::uint64_t reservation = 0;  // the same for trees that count as one
    Bytes mtu = 0;                  // this and the next in the network
    Bytes header = 0;
  };

  // Links that are down from the start are avoided. `fabric` and `table` must outlive it.
  TreePlanner(const FabricPlan& fabric, const FaultPlan& faults, bool servers_multicast,
              TreeTable& table, std::uint64_t seed);

  // The new row of the table, whose blank packet and connections are left to the caller.
  std::optional<std::uint32_t> add(const Request& request);
  // After the last add(). It divides the slots, and adds the trees that replace broken ones.
  void finish(const FaultPlan& faults, const Settings& reconvergence);

 private:
  using Holders = std::map<std::uint64_t, std::int64_t>;  // trees by reservation
  struct Claim {
    std::uint64_t reservation;
    Bytes header;
    std::int64_t slots_wanted = 0;
    Time laid_at = 0;
  };
  // What a tree asks of its switches.
  struct Needs {
    std::uint64_t reservation = 0;
    bool adds = true;
    // A tree that replaces another keeps its hosts' transport.
    Bytes payload = 0;
    bool recovers = false;
  };

  // `replaced` is kNoId, or the row of the tree whose place it takes.
  std::optional<std::uint32_t> lay(const Request& request, std::uint32_t replaced);
  [[nodiscard]] std::vector<Link> lay_in_server(std::span<const HostId> hosts,
                                                const Request& request) const;
  [[nodiscard]] std::vector<Link> lay_in_network(std::span<const HostId> hosts,
                                                 const Needs& needs) const;
  [[nodiscard]] std::vector<Link> lay_for_atp(std::span<const HostId> hosts, HostId server,
                                              const Needs& needs) const;
  [[nodiscard]] bool has_shared_nic(std::span<const Link> links) const;
  // Null for a host, a NIC, and a switch that cannot add.
  [[nodiscard]] const Aggregation* aggregation_at(NodeId node) const;
  [[nodiscard]] bool is_nic(NodeId node) const;
  // These two are negative where the reservation can get no place.
  [[nodiscard]] std::int64_t switch_cost(NodeId node, const Needs& needs) const;
  [[nodiscard]] std::int64_t port_cost(NodeId node, PortId port, std::uint64_t reservation) const;
  Tree& enter(const Request& request, std::span<const Link> links);
  void fit_to_switches(const Request& request, std::span<const Link> links, Tree& tree);
  // Takes the tree's places with a `step` of 1, and gives them up with -1.
  void hold(std::uint32_t row, int step);
  void divide_slots(std::uint32_t first_row);
  // From the root down.
  [[nodiscard]] std::vector<LinkId> links_of(std::uint32_t row) const;
  [[nodiscard]] LinkId opposite_of(LinkId link) const;
  void note_outage(const LinkFault& fault);
  [[nodiscard]] bool is_down(const Link& link) const {
    return down_until_[topology_.link_id(link.src, link.src_port)] > horizon_;
  }
  [[nodiscard]] std::int64_t slots_to_fill(const Tree& tree, std::span<const Link> links,
                                           Bytes packet) const;

  // These are in tree_rebuilds.cpp.
  void plan_rebuilds(const FaultPlan& faults, const Settings& reconvergence);
  [[nodiscard]] bool is_broken(std::uint32_t row, Time now) const;
  bool rebuild(std::uint32_t row, Time now);

  const FabricPlan& fabric_;
  const Topology& topology_;
  bool servers_multicast_;
  TreeTable& table_;
  AtpPlanner atp_;
  std::vector<Time> down_until_;  // by link: the last end of an outage that has been noticed
  Time horizon_ = 0;              // links that are down after this are avoided
  std::vector<int> loads_;        // by link: the trees of servers and of ATP whose data crosses it
  std::vector<Holders> port_holders_;  // by link
  std::vector<Holders> trees_at_;      // by node
  std::vector<Claim> claims_;          // by tree
};

}  // namespace netweave
