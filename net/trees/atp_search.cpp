#include "net/trees/atp_search.hpp"

#include <algorithm>
#include <map>

#include "net/trees/atp.hpp"

namespace netweave {
namespace {

using LinkRun = std::vector<Link>;

class RackPaths {
 public:
  RackPaths(const Topology& topology, const AtpSearch& search, NodeId root)
      : topology_(topology), search_(search), depths_(topology.nodes().size(), kNoId) {
    std::vector<NodeId> queue{root};
    depths_[root] = 0;
    for (std::size_t next = 0; next < queue.size(); ++next) {
      for (const Link& link : topology.links_from(queue[next])) {
        if (depths_[link.dst] != kNoId || topology.is_host(link.dst) ||
            topology.nodes()[link.dst].server != kNoId || search.link_cost(link) < 0)
          continue;
        depths_[link.dst] = depths_[link.src] + 1;
        queue.push_back(link.dst);
      }
    }
  }

  [[nodiscard]] std::uint32_t depth(NodeId node) const { return depths_[node]; }

  // The cheapest of the shortest paths from the root. Each path makes its links dearer for the
  // next.
  LinkRun take_path(NodeId rack) {
    std::map<NodeId, Way> ways{{rack, {}}};
    std::vector<NodeId> queue{rack};
    for (std::size_t next = 0; depth(queue[next]) > 0; ++next) {
      for (const Link& up : topology_.links_from(queue[next])) {
        const Link& down = topology_.links_from(up.dst)[up.dst_port];
        if (depth(up.dst) != depth(up.src) - 1 || search_.link_cost(down) < 0) continue;
        const Way way{ways[up.src].cost + search_.link_cost(down) + taken_[&down], &down};
        const auto [known, is_new] = ways.try_emplace(up.dst, way);
        if (is_new) queue.push_back(up.dst);
        if (way.cost < known->second.cost) known->second = way;
      }
    }
    LinkRun path;
    for (NodeId node = queue.back(); node != rack; node = path.back().dst) {
      path.push_back(*ways[node].first);
      ++taken_[ways[node].first];
    }
    return path;
  }

 private:
  // From a switch down to the rack.
  struct Way {
    std::int64_t cost = 0;
    const Link* first = nullptr;
  };

  const Topology& topology_;
  const AtpSearch& search_;
  std::vector<std::uint32_t> depths_;
  std::map<const Link*, std::int64_t> taken_;
};

// The ways down to a host from its switches, with any NIC node between, the cheapest first.
std::vector<LinkRun> ways_down_to(HostId host, const Topology& topology, const AtpSearch& search) {
  const auto links_into = [&](NodeId node) {
    LinkRun links;
    for (const Link& up : topology.links_from(node)) {
      const Link& down = topology.links_from(up.dst)[up.dst_port];
      if (search.link_cost(down) >= 0) links.push_back(down);
    }
    return links;
  };
  std::vector<LinkRun> ways;
  for (const Link& last : links_into(host)) {
    if (search.can_add(last.src)) ways.push_back({last});
    if (topology.nodes()[last.src].tier != kNicTier) continue;
    for (const Link& first : links_into(last.src)) {
      if (search.can_add(first.src)) ways.push_back({first, last});
    }
  }
  std::ranges::stable_sort(ways, {}, [&](const LinkRun& way) { return search.link_cost(way[0]); });
  return ways;
}

LinkRun tree_from(const LinkRun& to_server, const Topology& topology, const AtpSearch& search) {
  const NodeId root = to_server.front().src;
  RackPaths paths(topology, search, root);
  // By depth and switch, so that the root's own hosts come first.
  std::map<std::pair<std::uint32_t, NodeId>, std::vector<LinkRun>> racks;
  for (const HostId host : search.hosts) {
    if (host == search.server) continue;
    const std::vector<LinkRun> ways = ways_down_to(host, topology, search);
    const auto depth = [&](const LinkRun& way) { return paths.depth(way.front().src); };
    const auto nearest = std::ranges::min_element(ways, {}, depth);
    if (nearest == ways.end() || depth(*nearest) == kNoId) return {};
    racks[{depth(*nearest), nearest->front().src}].push_back(*nearest);
  }
  LinkRun links = to_server;
  std::size_t groups = 0;
  for (const auto& [place, ways] : racks) {
    std::ranges::copy(paths.take_path(place.second), std::back_inserter(links));
    for (const LinkRun& way : ways) std::ranges::copy(way, std::back_inserter(links));
    groups += (ways.size() + kAtpFanIn - 1) / kAtpFanIn;
  }
  return groups <= kAtpFanIn ? links : LinkRun{};
}

}  // namespace

std::vector<Link> find_atp_tree(const Topology& topology, const AtpSearch& search) {
  for (const LinkRun& to_server : ways_down_to(search.server, topology, search)) {
    if (LinkRun links = tree_from(to_server, topology, search); !links.empty()) return links;
  }
  return {};
}

}  // namespace netweave
