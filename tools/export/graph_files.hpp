#pragma once

#include <ostream>

#include "net/topology.hpp"

namespace netweave {

// Reading the file back gives the same nodes, links and port numbers.
void write_graphml(const Topology& topology, std::ostream& out);
// Writes the graph for Graphviz.
void write_dot(const Topology& topology, std::ostream& out);

}  // namespace netweave
