// GraphML (graphml.graphdrawing.org), with the attributes that docs/fabrics.md lists.
#include <algorithm>
#include <map>
#include <optional>
#include <pugixml.hpp>
#include <set>

#include "core/format.hpp"
#include "core/io/xml_file.hpp"
#include "core/quantity.hpp"
#include "core/text.hpp"
#include "net/topologies/file.hpp"
#include "net/topologies/graph_builder.hpp"

namespace netweave {
namespace {

constexpr std::string_view kEncryptionPrefix = "encryption.";
// The Internet Topology Zoo's name for a rate in bits a second, in lower case.
constexpr std::string_view kZooRate = "linkspeedraw";

class GraphmlReader {
 public:
  GraphmlReader(const Settings& topology, const TextFile& file)
      : topology_(topology), file_(file), builder_(topology), xml_(file) {
    if (topology.has("hosts_per_switch")) hosts_per_switch_ = topology.integer("hosts_per_switch");
  }

  Blueprint read() {
    const pugi::xml_node graph = parse();
    for (const pugi::xml_node key : graph.parent().children("key")) declare(key);
    for (const pugi::xml_node node : graph.children("node")) add_node(node);
    attach_hosts();
    const bool is_directed = std::string_view(graph.attribute("edgedefault").value()) == "directed";
    for (const pugi::xml_node edge : graph.children("edge")) add_edge(edge, is_directed);
    if (!ignored_.empty()) {
      topology_.warn(file_.at(0), "these attributes are ignored: " +
                                      join({ignored_.begin(), ignored_.end()}, ", "));
    }
    const Config data = data_of(graph);
    const Config* order = data.find("hosts_first");
    return builder_.finish(order == nullptr || file_.reading(order->where.line, [&] {
      return parse_flag(order->text);
    }));
  }

 private:
  struct HostsOfSwitch {
    std::string id;
    std::int64_t count;
    Location where;
  };

  [[nodiscard]] Location place_of(pugi::xml_node element) const { return xml_.place_of(element); }

  pugi::xml_node parse() {
    const pugi::xml_node graph = xml_.root().child("graphml").child("graph");
    if (graph.empty()) throw InputError(file_.at(0), "there is no <graph> in a <graphml>");
    for (const pugi::xml_node extra :
         {graph.next_sibling("graph"), xml_.root().child("graphml").next_sibling("graphml"),
          graph.find_node([](pugi::xml_node inner) {
            const std::string_view name = inner.name();
            return name == "graph" || name == "hyperedge";
          })}) {
      if (extra.empty()) continue;
      throw InputError(place_of(extra),
                       "a fabric is one flat graph, without nested graphs or hyperedges");
    }
    return graph;
  }

  void declare(pugi::xml_node key) {
    const std::string id = key.attribute("id").value();
    // A drawing program's own data has no name.
    const bool is_drawing = !key.attribute("yfiles.type").empty();
    const std::string name =
        is_drawing ? "" : lower_case(trim(key.attribute("attr.name").as_string(id.c_str())));
    names_[id] = name;
    const std::string_view owner = key.attribute("for").as_string("all");
    for (const std::string element : {"graph", "node", "edge"}) {
      if (owner == element || owner == "all") set(defaults_[element], name, key.child("default"));
    }
  }

  void set(Config& data, const std::string& name, pugi::xml_node value) const {
    const std::string text(trim(value.text().get()));
    if (!name.empty() && !text.empty()) data.set(name, Config::scalar(text, place_of(value)));
  }

  Config data_of(pugi::xml_node element) {
    Config data = Config::map(place_of(element));
    data.children = defaults_[element.name()].children;
    for (const pugi::xml_node item : element.children("data")) {
      const auto name = names_.find(item.attribute("key").value());
      if (name == names_.end()) {
        throw InputError(place_of(item),
                         fmt::format("no <key> has the id '{}'", item.attribute("key").value()));
      }
      set(data, name->second, item);
    }
    return data;
  }

  void add_node(pugi::xml_node element) {
    Config data = data_of(element);
    const auto take = [&](std::string_view key, const std::string& fallback) {
      const Config* value = data.find(key);
      std::string text = value == nullptr ? fallback : value->text;
      data.erase(key);
      return text;
    };
    const std::string id = element.attribute("id").value();
    const std::string kind = lower_case(take("kind", hosts_per_switch_ ? "switch" : ""));
    if (kind != "host" && kind != "switch") {
      throw InputError(
          data.where,
          fmt::format("node '{}' needs the attribute 'kind', as host or switch{}", id,
                      kind.empty()
                          ? "; or set topology.hosts_per_switch, which makes it a switch with hosts"
                          : ", not '" + kind + "'"));
    }
    NodeSpec node{take("name", take("label", id)), kind == "host", take("tier", "switch")};
    if (node.is_host) node.tier.clear();
    if (const std::string server = take("server", ""); !server.empty()) {
      node.server = servers_.try_emplace(server, servers_.size()).first->second;
    }
    if (hosts_per_switch_ && !node.is_host && node.server == kNoId) {
      const std::string count = take("hosts", std::to_string(*hosts_per_switch_));
      attachments_.push_back({id, host_count(count, data.where), data.where});
      // Maps of real networks have several routers in one town.
      if (names_taken_.contains(node.name)) node.name += "_" + id;
    }
    for (const Config& rest : data.children) ignored_.insert(rest.key);
    if (hosts_per_switch_) names_taken_.insert(node.name);
    builder_.add_node(id, std::move(node), data.where);
  }

  [[nodiscard]] std::int64_t host_count(const std::string& text, const Location& where) const {
    const std::int64_t count = file_.reading(where.line, [&] { return parse_integer(text); });
    if (count >= 0 && count <= kMostPorts) return count;
    throw InputError(where, fmt::format("a switch has 0 to {} hosts, not {}", kMostPorts, count));
  }

  void attach_hosts() {
    double total = 0;
    for (const HostsOfSwitch& each : attachments_) total += static_cast<double>(each.count);
    check_fabric_size(topology_, total, total);
    std::int64_t number = 0;
    for (const auto& [id, count, where] : attachments_) {
      for (std::int64_t each = 0; each < count; ++each) {
        std::string name = fmt::format("host{}", number++);
        while (names_taken_.contains(name)) name = fmt::format("host{}", number++);
        // XML cannot hold this character, so no node of the file has such an id.
        const std::string host_id = '\0' + name;
        builder_.add_node(host_id, {name, true, ""}, where);
        builder_.add_link(host_id, id, Config::map(where));
      }
    }
  }

  Config link_keys_in(pugi::xml_node edge) {
    Config data = data_of(edge);
    std::ranges::sort(data.children, {}, &Config::key);
    Config keys = Config::map(data.where);
    Config encryption = Config::map(data.where);
    for (const Config& item : data.children) {
      if (item.key.starts_with(kEncryptionPrefix)) {
        encryption.set(item.key.substr(kEncryptionPrefix.size()), item);
      } else if (std::ranges::count(link_parameters_, item.key, &Parameter::name) > 0) {
        keys.set(item.key, item);
      } else if (item.key == kZooRate && data.find("rate") == nullptr) {
        const double rate = file_.reading(item.where.line, [&] { return parse_number(item.text); });
        keys.set("rate", Config::scalar(fmt::format("{:.0f}bps", rate), item.where));
      } else if (item.key != "id") {  // which NetworkX adds to each edge
        ignored_.insert(item.key);
      }
    }
    if (!encryption.children.empty()) keys.set("encryption", encryption);
    return keys;
  }

  // Links are full duplex, so a directed edge and its opposite are one link.
  void add_edge(pugi::xml_node edge, bool is_directed) {
    const std::string source = edge.attribute("source").value();
    const std::string target = edge.attribute("target").value();
    const Config keys = link_keys_in(edge);
    if (hosts_per_switch_ && source == target) {
      topology_.warn(keys.where, fmt::format("the edge from '{}' to itself is left out", source));
      return;
    }
    if (edge.attribute("directed").as_bool(is_directed)) {
      std::multiset<std::string>& opposites = unpaired_[{target, source}];
      if (const auto same = opposites.find(signature_of(keys)); same != opposites.end()) {
        opposites.erase(same);
        return;
      }
      if (!opposites.empty()) {
        throw InputError(keys.where,
                         fmt::format("the edge from '{}' to '{}' differs from its opposite; a link "
                                     "is the same in both directions",
                                     source, target));
      }
      unpaired_[{source, target}].insert(signature_of(keys));
    }
    builder_.add_link(source, target, keys);
  }

  const Settings& topology_;
  const TextFile& file_;
  const std::vector<Parameter>& link_parameters_ = registry::find_section("graph_link")->parameters;
  GraphBuilder builder_;
  XmlFile xml_;
  std::map<std::string, std::string> names_;  // by the id of their <key>
  std::map<std::string, Config> defaults_;    // by element
  std::map<std::string, std::uint32_t> servers_;
  std::map<std::pair<std::string, std::string>, std::multiset<std::string>> unpaired_;
  std::set<std::string> ignored_;
  std::optional<std::int64_t> hosts_per_switch_;
  std::vector<HostsOfSwitch> attachments_;
  std::set<std::string> names_taken_;
};

Blueprint read(const Settings& /*format*/, const Settings& topology, const TextFile& file) {
  return GraphmlReader(topology, file).read();
}

const Registration<TopologyReader> registration{
    {.category = "topology_format",
     .kind = "graphml",
     .help = "GraphML. A node has a kind, host or switch; an edge has the keys of graph_link."},
    read};

}  // namespace
}  // namespace netweave
