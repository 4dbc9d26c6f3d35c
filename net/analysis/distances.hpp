#pragma once

#include "net/topology.hpp"

namespace netweave {

// Of the shortest paths between hosts, in links other than those from a host to its NIC. Pairs that
// no path joins are left out.
struct Distances {
  int diameter = 0;
  double mean_hops = 0;
  double connected_share = 0;  // of all pairs
  bool is_sampled = false;     // which makes the diameter a lower bound
};

// Takes time in proportion to the links, by searching from a sample of the hosts where it must.
Distances measure_distances(const Topology& network);

}  // namespace netweave
