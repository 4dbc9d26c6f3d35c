#include <algorithm>
#include <map>
#include <ranges>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/processor.hpp"
#include "net/routing/hashed_ports.hpp"
#include "net/routing/routes.hpp"

namespace netweave {
namespace {

constexpr std::size_t kMostTableEntries = 250'000'000;

// Ranks routes by length only, so the packet size need not be exact.
Time round_trip_weight(const Link& link) {
  return (2 * link.spec.delay) + time_for(4 * kKiB, link.spec.rate);
}

class ShortestPathRoutes final : public Routes {
 public:
  ShortestPathRoutes(const Topology& topology, std::vector<bool> is_down)
      : topology_(topology), is_down_(std::move(is_down)), place_(topology.nodes().size()) {
    intern({});
    group_hosts();
    if (rows_ * groups_.size() > kMostTableEntries) {
      throw ValueError(fmt::format("its routes need {} table entries; the limit is {}",
                                   rows_ * groups_.size(), kMostTableEntries));
    }
  }

  void fill() {
    table_.resize(rows_ * groups_.size());
    for (std::uint32_t group = 0; group < groups_.size(); ++group) {
      fill_column(group);
      // A detour around a failure may be longer.
      if (is_down_.empty()) check_route_length(most_hops_);
    }
    interned_.clear();
  }

  [[nodiscard]] std::span<const PortId> next_hops(NodeId node, HostId dst) const override {
    const Place& target = place_[dst];
    for (const LastHop& hop : std::span(last_hops_).subspan(target.next_hop, target.other_hops)) {
      if (hop.from == node) return ports(hop.ports);
    }
    const Place& here = place_[node];
    const PortSet onward = here.row == kNoId
                               ? here.all_ports
                               : table_[(std::size_t{here.row} * groups_.size()) + target.group];
    return ports(either(target.last_hop.from == node, target.last_hop.ports, onward));
  }
  bool pick_ports(NodeId node, const FlowHash& hash, std::span<const Packet* const> packets,
                  std::span<PortId> picked) const override {
    return hashed_ports(*this, node, hash, packets, picked);
  }
  [[nodiscard]] std::vector<LinkId> longest_route() const override { return longest_; }
  [[nodiscard]] int most_hops() const override { return most_hops_; }
  [[nodiscard]] bool is_uniform() const override { return false; }

 private:
  using PortSet = std::uint32_t;  // where in port_sets_ its size is, followed by its ports

  struct LastHop {
    NodeId from = kNoId;
    PortSet ports = 0;
  };
  struct Place {
    std::uint32_t row = kNoId;  // none for a host with one neighbour, which has no choice
    PortSet all_ports = 0;
    std::uint32_t group = 0;
    LastHop last_hop;  // from a host's first neighbour; those from any others are in last_hops_
    std::uint32_t next_hop = 0;
    std::uint32_t other_hops = 0;
  };
  // Hosts that have the same neighbours.
  struct Group {
    std::vector<NodeId> neighbours;
    std::vector<HostId> hosts;
  };
  struct Distance {
    int hops = -1;  // to the group's hosts
    Time worst = 0;
    LinkId worst_link = kNoId;
  };

  [[nodiscard]] std::span<const PortId> ports(PortSet set) const {
    return {port_sets_.data() + set + 1, port_sets_[set]};
  }

  [[nodiscard]] auto live_links(NodeId node) const {
    return topology_.links_from(node) | std::views::filter([this](const Link& link) {
             return is_down_.empty() || !is_down_[topology_.link_id(link.src, link.src_port)];
           });
  }

  PortSet intern(const std::vector<PortId>& ports) {
    const auto [entry, is_new] = interned_.try_emplace(ports, port_sets_.size());
    if (is_new) {
      port_sets_.push_back(static_cast<PortId>(ports.size()));
      port_sets_.insert(port_sets_.end(), ports.begin(), ports.end());
    }
    return entry->second;
  }

  void group_hosts() {
    std::map<std::vector<NodeId>, std::uint32_t> group_of;
    for (NodeId node = 0; node < place_.size(); ++node) {
      Place& place = place_[node];
      if (!topology_.is_host(node)) {
        place.row = rows_++;
        continue;
      }
      std::map<NodeId, std::vector<PortId>> ports_at_neighbour;
      std::vector<PortId> own_ports;
      for (const Link& link : live_links(node)) {
        ports_at_neighbour[link.dst].push_back(link.dst_port);
        own_ports.push_back(link.src_port);
      }
      std::vector<NodeId> neighbours;
      place.next_hop = static_cast<std::uint32_t>(last_hops_.size());
      for (const auto& [neighbour, ports] : ports_at_neighbour) {
        (neighbours.empty() ? place.last_hop : last_hops_.emplace_back()) = {neighbour,
                                                                             intern(ports)};
        neighbours.push_back(neighbour);
      }
      place.other_hops = static_cast<std::uint32_t>(last_hops_.size()) - place.next_hop;
      place.all_ports = intern(own_ports);
      if (neighbours.size() > 1) place.row = rows_++;
      const auto [entry, is_new] = group_of.try_emplace(neighbours, groups_.size());
      if (is_new) groups_.push_back({neighbours, {}});
      place.group = entry->second;
      groups_[place.group].hosts.push_back(node);
    }
  }

  // A breadth-first search outwards from the group, which also finds its most distant host.
  void fill_column(std::uint32_t group) {
    std::vector<Distance> distance(place_.size());
    std::vector<NodeId> queue;
    const auto offer = [&](const Link& outwards, const Distance& nearer) {
      Distance& far = distance[outwards.dst];
      if (far.hops < 0) {
        far.hops = nearer.hops + 1;
        queue.push_back(outwards.dst);
      }
      const Time weight = nearer.worst + round_trip_weight(outwards);
      if (far.hops == nearer.hops + 1 && weight > far.worst) {
        far.worst = weight;
        far.worst_link = topology_.link_id(outwards.dst, outwards.dst_port);
      }
    };
    const std::vector<HostId>& members = groups_[group].hosts;
    for (const HostId host : members) {
      for (const Link& link : live_links(host)) offer(link, {.hops = 0});
    }
    std::vector<PortId> nearer_ports;
    for (std::size_t next = 0; next < queue.size();) {
      const NodeId node = queue[next++];
      const bool is_host = topology_.is_host(node);
      nearer_ports.clear();
      for (const Link& link : live_links(node)) {
        if (!is_host) offer(link, distance[node]);
        if (!topology_.is_host(link.dst) && distance[link.dst].hops == distance[node].hops - 1) {
          nearer_ports.push_back(link.src_port);
        }
      }
      if (const std::size_t row = place_[node].row; row != kNoId) {
        table_[(row * groups_.size()) + group] = intern(nearer_ports);
      }
      if (is_host && (members.size() > 1 || members.front() != node)) consider(node, distance);
    }
  }

  void consider(HostId host, const std::vector<Distance>& distance) {
    most_hops_ = std::max(most_hops_, distance[host].hops);
    if (distance[host].worst <= longest_weight_) return;
    longest_weight_ = distance[host].worst;
    longest_.clear();
    for (NodeId node = host; std::ssize(longest_) < distance[host].hops;) {
      longest_.push_back(distance[node].worst_link);
      node = topology_.links()[longest_.back()].dst;
    }
  }

  const Topology& topology_;
  std::vector<bool> is_down_;
  std::vector<Place> place_;
  std::vector<LastHop> last_hops_;
  std::vector<Group> groups_;
  std::uint32_t rows_ = 0;
  std::vector<PortSet> table_;
  std::vector<PortId> port_sets_;
  std::map<std::vector<PortId>, PortSet> interned_;
  std::vector<LinkId> longest_;
  Time longest_weight_ = 0;
  int most_hops_ = 0;
};

}  // namespace

std::unique_ptr<Routes> shortest_path_routes(const Topology& topology) {
  return surviving_routes(topology, {});
}

std::unique_ptr<Routes> surviving_routes(const Topology& topology, std::vector<bool> is_down) {
  auto routes = std::make_unique<ShortestPathRoutes>(topology, std::move(is_down));
  routes->fill();
  return routes;
}

std::shared_ptr<const Routes> Routes::rerouted(const Topology& network, Time /*now*/,
                                               std::vector<bool> is_down) const {
  if (std::ranges::count(is_down, true) == 0) return nullptr;
  return surviving_routes(network, std::move(is_down));
}

void check_route_length(int hops) {
  constexpr int kMostHops = 255;
  if (hops > kMostHops)
    throw ValueError(fmt::format("has a route of {} hops; the limit is {}", hops, kMostHops));
}

void check_route_table_size(const Topology& topology) {
  const ShortestPathRoutes unfilled(topology, {});
}

}  // namespace netweave
