#include "net/topology.hpp"

#include <algorithm>
#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <numeric>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace netweave {

struct Topology::Graph
    : boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, Link,
                                         boost::no_property, NodeId, LinkId> {
  using compressed_sparse_row_graph::compressed_sparse_row_graph;
};

namespace {

class IslandPainter : public boost::default_bfs_visitor {
 public:
  IslandPainter(std::vector<std::uint32_t>& islands, NodeId root)
      : islands_(&islands), root_(root) {}

  template <class Graph>
  void discover_vertex(NodeId node, const Graph& /*graph*/) const {
    (*islands_)[node] = root_;
  }

 private:
  std::vector<std::uint32_t>* islands_;
  NodeId root_;
};

}  // namespace

void check_port_count(std::string_view node, std::int64_t ports) {
  if (ports > kMostPorts)
    throw ValueError(fmt::format("{} has {} ports; the limit is {}", node, ports, kMostPorts));
}

Topology::Topology(std::vector<NodeSpec> nodes, const std::vector<Cable>& cables,
                   std::shared_ptr<const CircuitTable> circuits)
    : nodes_(std::move(nodes)),
      first_link_(nodes_.size() + 1),
      island_(nodes_.size(), kNoId),
      circuits_(std::move(circuits)) {
  for (const Cable& cable : cables) {
    ++first_link_[cable.one + 1];
    ++first_link_[cable.other + 1];
  }
  for (NodeId node = 0; node < nodes_.size(); ++node) {
    if (is_host(node)) hosts_.push_back(node);
    check_port_count(name(node), first_link_[node + 1]);
  }
  std::partial_sum(first_link_.begin(), first_link_.end(), first_link_.begin());

  std::vector<Link> links(2 * cables.size());
  std::vector<std::pair<NodeId, NodeId>> ends(links.size());
  std::vector<PortId> ports_used(nodes_.size());
  for (const auto& [one, other, spec] : cables) {
    const PortId near = ports_used[one]++;
    const PortId far = ports_used[other]++;
    links[link_id(one, near)] = {one, other, near, far, spec};
    links[link_id(other, far)] = {other, one, far, near, spec};
  }
  std::ranges::transform(links, ends.begin(),
                         [](const Link& link) { return std::pair(link.src, link.dst); });
  graph_ = std::make_unique<Graph>(boost::edges_are_sorted, ends.begin(), ends.end(), links.begin(),
                                   static_cast<NodeId>(nodes_.size()));
  Graph::compressed_sparse_row_graph& graph = *graph_;
  if (!links.empty()) links_ = {&graph[*boost::edges(graph).first], links.size()};

  // Hosts start out as visited, so that no search passes through one.
  std::vector<boost::default_color_type> colours(nodes_.size(), boost::white_color);
  for (const HostId host : hosts_) colours[host] = boost::black_color;
  boost::queue<NodeId> frontier;
  for (NodeId root = 0; root < nodes_.size(); ++root) {
    if (colours[root] != boost::white_color) continue;
    boost::breadth_first_visit(graph, root, frontier, IslandPainter(island_, root), colours.data());
  }
}

Topology::Topology(Topology&&) noexcept = default;
Topology& Topology::operator=(Topology&&) noexcept = default;
Topology::~Topology() = default;

std::optional<NodeId> Topology::find(std::string_view name) const {
  auto found = std::ranges::find(nodes_, name, &NodeSpec::name);
  if (found == nodes_.end()) {
    found = std::ranges::find(nodes_, lower_case(name),
                              [](const NodeSpec& node) { return lower_case(node.name); });
  }
  if (found == nodes_.end()) return std::nullopt;
  return static_cast<NodeId>(found - nodes_.begin());
}

bool Topology::connects(HostId one, HostId other) const {
  for (const Link& out : links_from(one)) {
    if (out.dst == other) return true;
    if (is_host(out.dst)) continue;
    for (const Link& in : links_from(other)) {
      if (island_[in.dst] == island_[out.dst]) return true;
    }
  }
  return false;
}

}  // namespace netweave
