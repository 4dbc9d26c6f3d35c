#include "net/analysis/min_cut.hpp"

#include <boost/graph/boykov_kolmogorov_max_flow.hpp>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/range/iterator_range.hpp>
#include <numeric>

namespace netweave {
namespace {

struct Arc {
  LinkId link = 0;
  double capacity = 0;
  double residual = 0;
};

using FlowGraph = boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, Arc>;
using Edge = FlowGraph::edge_descriptor;

}  // namespace

double min_cut(const Topology& network, std::span<const HostId> side) {
  // Each side's hosts become one vertex, so no flow passes through a host.
  std::vector<std::size_t> vertex_of(network.nodes().size());
  std::iota(vertex_of.begin(), vertex_of.end(), 0);
  const std::size_t source = vertex_of.size();
  const std::size_t sink = source + 1;
  for (const HostId host : network.hosts()) vertex_of[host] = sink;
  for (const HostId host : side) vertex_of[host] = source;

  std::vector<std::pair<std::size_t, std::size_t>> ends;
  std::vector<Arc> arcs;
  for (LinkId id = 0; id < network.links().size(); ++id) {
    const Link& link = network.links()[id];
    if (vertex_of[link.src] == vertex_of[link.dst]) continue;
    ends.emplace_back(vertex_of[link.src], vertex_of[link.dst]);
    arcs.push_back({id, static_cast<double>(link.spec.rate)});
  }
  FlowGraph graph(boost::edges_are_unsorted_multi_pass, ends.begin(), ends.end(), arcs.begin(),
                  sink + 1);

  std::vector<Edge> edge_of(network.links().size());
  for (const Edge edge : boost::make_iterator_range(edges(graph))) edge_of[graph[edge].link] = edge;
  std::vector<Edge> reverses;
  reverses.reserve(arcs.size());
  for (const Edge edge : boost::make_iterator_range(edges(graph))) {
    const Link& link = network.links()[graph[edge].link];
    reverses.push_back(edge_of[network.link_id(link.dst, link.dst_port)]);
  }
  // Unlike Boost's other algorithms, this one lets an arc's reverse have a capacity of its own.
  return boost::boykov_kolmogorov_max_flow(
      graph, get(&Arc::capacity, graph), get(&Arc::residual, graph),
      boost::make_iterator_property_map(reverses.begin(), get(boost::edge_index, graph)),
      get(boost::vertex_index, graph), source, sink);
}

}  // namespace netweave
