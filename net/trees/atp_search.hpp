#pragma once

#include <functional>
#include <span>
#include <vector>

#include "net/topology.hpp"

namespace netweave {

struct AtpSearch {
  std::span<const HostId> hosts;
  HostId server = 0;
  std::function<bool(NodeId)> can_add;
  // Negative for a link that may not be used.
  std::function<std::int64_t(const Link&)> link_cost;
};

// The links of an ATP tree from the server's switch down, each after the one that leads to its
// source. The switches between only pass packets on, so each other switch with hosts has a shortest
// path of its own. Empty when there is no such tree.
std::vector<Link> find_atp_tree(const Topology& topology, const AtpSearch& search);

}  // namespace netweave
