#pragma once

#include <vector>

#include "core/settings.hpp"
#include "net/faults/impairment.hpp"
#include "net/topology.hpp"

namespace netweave {

// A NIC that hands packets to its host slower than they can arrive.
struct ReceiverFault {
  HostId host = 0;
  Period period;
  Rate rate = 0;  // zero: not at all
  Bytes buffer = 0;
};

// A GPU whose compute takes `factor` times as long.
struct ComputeFault {
  HostId host = 0;
  Period period;
  double factor = 1;
};

struct FaultPlan {
  std::vector<LinkFault> links;
  std::vector<ReceiverFault> receivers;
  std::vector<ComputeFault> gpus;
  // For a moment of the run that is made to last, in which no circuit or tree is set anew.
  bool is_frozen = false;
};

// One entry of `faults`, as its maker sees it. What is drawn at random is noted as a finding.
class FaultSite {
 public:
  // The two directions of a cable, or one of them.
  using Directions = std::vector<LinkId>;

  // Each list is `own` followed by the keys that the function of the same name reads.
  static std::vector<Parameter> cable_keys(std::vector<Parameter> own);
  static std::vector<Parameter> host_keys(std::vector<Parameter> own);
  static std::vector<Parameter> switch_keys(std::vector<Parameter> own);

  FaultSite(const Settings& settings, const Topology& topology, FaultPlan& plan, Random random)
      : settings_(settings), topology_(topology), plan_(plan), random_(random) {}

  [[nodiscard]] const Topology& topology() const { return topology_; }
  [[nodiscard]] FaultPlan& plan() const { return plan_; }

  std::vector<Directions> cables();
  std::vector<HostId> hosts() { return nodes("host", true); }
  std::vector<NodeId> switches() { return nodes("switch", false); }
  // From `at`, `until` and `within`; drawn anew for each call.
  Period period();

  // Both directions of a node's cables, apart from a host's to its own server's scale-up switch.
  [[nodiscard]] Directions links_of(NodeId node) const;
  // Refuses the fault unless the plan has room for so many more links and periods.
  void check_room(double count) const;
  void add(const Directions& links, LinkFault fault, const Period& period) const;
  // To each of cables(), over a period() of its own.
  void add_to_cables(const LinkFault& fault);

 private:
  std::vector<Directions> named_cables();
  std::vector<NodeId> nodes(std::string_view key, bool are_hosts);
  // Keeps `count` of them at random, or all; false when `key` names one instead.
  bool pick(std::string_view key, std::vector<std::uint32_t>& candidates);

  const Settings& settings_;
  const Topology& topology_;
  FaultPlan& plan_;
  Random random_;
};

using FaultMaker = void (*)(const Settings&, FaultSite&);

// The node of that name; a fault in `key` otherwise.
NodeId find_node(const Settings& settings, std::string_view key, const Topology& topology,
                 const std::string& name);

}  // namespace netweave
