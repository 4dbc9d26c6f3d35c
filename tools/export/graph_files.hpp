#pragma once

#include <ostream>

#include "net/topology.hpp"

namespace netweave {

// Reading it back gives the same nodes, links and port numbers.
void write_graphml(const Topology& topology, std::ostream& out);
// For Graphviz.
void write_dot(const Topology& topology, std::ostream& out);

}  // namespace netweave
