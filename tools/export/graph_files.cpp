#include "tools/export/graph_files.hpp"

#include <algorithm>
#include <numeric>
#include <pugixml.hpp>
#include <set>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "net/links/physical_layer.hpp"

namespace netweave {
namespace {

// One direction of each cable, in an order that keeps every node's order of ports: a cable comes
// once it is the next at both of its ends.
std::vector<const Link*> cables_of(const Topology& topology) {
  std::vector<const Link*> cables;
  std::vector<PortId> next_port(topology.nodes().size());
  std::vector<NodeId> waiting(next_port.size());
  std::iota(waiting.rbegin(), waiting.rend(), 0);
  while (!waiting.empty()) {
    const NodeId node = waiting.back();
    waiting.pop_back();
    for (const Link& link : topology.links_from(node).subspan(next_port[node])) {
      if (next_port[link.dst] != link.dst_port) break;
      cables.push_back(&link);
      ++next_port[node];
      ++next_port[link.dst];
      waiting.push_back(link.dst);
    }
  }
  return cables;
}

class GraphmlWriter {
 public:
  explicit GraphmlWriter(const Topology& topology) {
    pugi::xml_node root = document_.append_child("graphml");
    root.append_attribute("xmlns") = "http://graphml.graphdrawing.org/xmlns";
    graph_ = root.append_child("graph");
    graph_.append_attribute("edgedefault") = "undirected";
    if (!std::ranges::is_partitioned(topology.nodes(), &NodeSpec::is_host)) {
      add_data(graph_, "hosts_first", "false");
    }
    for (const NodeSpec& node : topology.nodes()) add_node(node);
    for (const Link* link : cables_of(topology)) {
      add_edge(topology.name(link->src), topology.name(link->dst), link->spec);
    }
  }

  void save(std::ostream& out) const { document_.save(out, "  "); }

 private:
  void add_node(const NodeSpec& node) {
    pugi::xml_node element = graph_.append_child("node");
    element.append_attribute("id") = node.name.c_str();
    add_data(element, "kind", node.is_host ? "host" : "switch");
    if (!node.is_host) add_data(element, "tier", node.tier);
    if (node.server != kNoId) add_data(element, "server", std::to_string(node.server));
  }

  void add_edge(const std::string& source, const std::string& target, const LinkSpec& spec) {
    pugi::xml_node element = graph_.append_child("edge");
    element.append_attribute("source") = source.c_str();
    element.append_attribute("target") = target.c_str();
    const Config keys = link_keys(spec);
    for (const Config& key : keys.children) {
      if (key.is_scalar()) add_data(element, key.key, key.text);
      for (const Config& inner : key.children) {
        add_data(element, key.key + "." + inner.key, inner.text);
      }
    }
    if (spec.loss != 0) add_data(element, "loss", fmt::format("{}", spec.loss));
  }

  void add_data(pugi::xml_node element, const std::string& name, const std::string& value) {
    if (declared_.insert(name).second) {
      pugi::xml_node key = graph_.parent().insert_child_before("key", graph_);
      key.append_attribute("id") = name.c_str();
      key.append_attribute("for") = element.name();
      key.append_attribute("attr.name") = name.c_str();
      key.append_attribute("attr.type") = "string";
    }
    pugi::xml_node data = element.append_child("data");
    data.append_attribute("key") = name.c_str();
    data.text() = value.c_str();
  }

  pugi::xml_document document_;
  pugi::xml_node graph_;
  std::set<std::string> declared_;
};

// Graphviz reads escapes and HTML entities in a label.
std::string dot_label(const std::string& text) {
  std::string label;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') label += '\\';
    label += letter;
    if (letter == '&') label += "amp;";
  }
  return label;
}

}  // namespace

void write_graphml(const Topology& topology, std::ostream& out) {
  GraphmlWriter(topology).save(out);
}

void write_dot(const Topology& topology, std::ostream& out) {
  out << "graph fabric {\n  rankdir=BT\n";
  for (NodeId node = 0; node < topology.nodes().size(); ++node) {
    out << fmt::format("  {} [label=\"{}\", shape={}]\n", node, dot_label(topology.name(node)),
                       topology.is_host(node) ? "ellipse" : "box");
  }
  for (const Link& link : topology.links()) {
    if (link.src > link.dst) continue;
    out << fmt::format("  {} -- {} [label=\"{}\", tooltip=\"{}\"]\n", link.src, link.dst,
                       format_rate(link.spec.rate), format_time(link.spec.delay));
  }
  out << "}\n";
}

}  // namespace netweave
