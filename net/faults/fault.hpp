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

struct FaultPlan {
  std::vector<LinkFault> links;
  std::vector<ReceiverFault> receivers;
};

using FaultMaker = void (*)(const Settings&, const Topology&, FaultPlan&);

// For the makers: the shared keys `at` and `until`.
Period read_period(const Settings& fault);
// The keys that pick links, after `own`.
std::vector<Parameter> with_link_keys(std::vector<Parameter> own);
// Adds `fault`, over the period given, to each link that those keys pick.
void add_to_links(const Settings& settings, const Topology& topology, LinkFault fault,
                  FaultPlan& plan);

inline constexpr Parameter kHostKey{"host", Type::text, "", "A host's name or number"};
HostId find_host(const Settings& settings, const Topology& topology);
// The node of that name; a fault in `key` otherwise.
NodeId find_node(const Settings& settings, std::string_view key, const Topology& topology,
                 const std::string& name);

}  // namespace netweave
