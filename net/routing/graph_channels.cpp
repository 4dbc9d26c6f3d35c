#include "net/routing/graph_channels.hpp"

#include <algorithm>
#include <set>

#include "net/routing/channel_dependencies.hpp"

namespace netweave {
namespace {

using ChannelMask = std::uint8_t;
using Climbs = std::vector<ChannelMask>;        // by link
using SwitchRanks = std::vector<std::int64_t>;  // by node; the lowest is at the top

// By node, the hops from the nearest of `origins` on a way that passes through no host.
SwitchRanks hops_from(const Topology& network, std::span<const NodeId> origins) {
  SwitchRanks hops(network.nodes().size(), -1);
  std::vector<NodeId> queue(origins.begin(), origins.end());
  for (const NodeId node : queue) hops[node] = 0;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const Link& link : network.links_from(queue[next])) {
      if (network.is_host(link.dst) || hops[link.dst] >= 0) continue;
      hops[link.dst] = hops[link.src] + 1;
      queue.push_back(link.dst);
    }
  }
  return hops;
}

// The tiers of a Clos, whose routes never climb twice.
SwitchRanks ranks_by_tier(const Topology& network) {
  SwitchRanks ranks = hops_from(network, network.hosts());
  for (std::int64_t& rank : ranks) rank = -rank;
  return ranks;
}

// The tiers, the order of the file, and the distances from roots that lie far apart.
std::vector<SwitchRanks> candidate_ranks(const Topology& network) {
  constexpr int kRoots = 12;
  std::vector<SwitchRanks> all{ranks_by_tier(network), SwitchRanks(network.nodes().size())};
  std::vector<NodeId> roots;
  for (SwitchRanks far = hops_from(network, network.hosts()); roots.size() < kRoots;
       far = hops_from(network, roots)) {
    const auto farthest = std::ranges::max_element(far);
    if (*farthest <= 0) break;
    roots.push_back(static_cast<NodeId>(farthest - far.begin()));
    all.push_back(hops_from(network, std::span(roots).last(1)));
  }
  return all;
}

Climbs with_channel(Climbs climbs, int channel, const SwitchRanks& ranks, const Topology& network) {
  for (LinkId id = 0; id < climbs.size(); ++id) {
    const Link& link = network.links()[id];
    if (network.is_host(link.src) || network.is_host(link.dst)) continue;
    if (std::pair(ranks[link.dst], link.dst) < std::pair(ranks[link.src], link.src))
      climbs[id] |= static_cast<ChannelMask>(1U << channel);
  }
  return climbs;
}

// Follows the packets for one destination, to find the channels on which they cross each link.
class ChannelTracer {
 public:
  ChannelTracer(const Topology& network, const Climbs& climbs)
      : network_(network), climbs_(climbs), channels_(climbs.size()) {}

  void clear() {
    for (const LinkId link : links_) channels_[link] = 0;
    links_.clear();
  }
  // The packets that are on their way from an earlier call go on by these routes too.
  void follow(const Routes& routes, std::span<const HostId> sources, HostId dst) {
    seen_.assign(network_.nodes().size(), {});
    pending_ = links_;
    for (const HostId src : sources) {
      for (const PortId port : routes.next_hops(src, dst)) {
        if (src != dst) reach(network_.link_id(src, port), 1);
      }
    }
    while (!pending_.empty()) {
      const LinkId id = pending_.back();
      pending_.pop_back();
      const Link& link = network_.links()[id];
      const ChannelMask descends = climbs_[network_.link_id(link.dst, link.dst_port)];
      Seen& seen = seen_[link.dst];
      const Seen now{static_cast<ChannelMask>(seen.descended | (channels_[id] & descends)),
                     static_cast<ChannelMask>(seen.others | (channels_[id] & ~descends))};
      if (std::exchange(seen, now) == now) continue;
      for (const PortId port : routes.next_hops(link.dst, dst)) {
        const LinkId out = network_.link_id(link.dst, port);
        const unsigned turned = now.descended & climbs_[out];
        reach(out,
              static_cast<ChannelMask>(now.others | (now.descended & ~turned) | (turned << 1U)));
      }
    }
  }

  // Those that lead to a switch.
  [[nodiscard]] std::span<const LinkId> links() const { return links_; }
  [[nodiscard]] bool is_on(LinkId link, int channel) const {
    return ((channels_[link] >> channel) & 1U) != 0;
  }

 private:
  // The channels on which packets have come to a switch.
  struct Seen {
    ChannelMask descended = 0;
    ChannelMask others = 0;

    bool operator==(const Seen&) const = default;
  };

  void reach(LinkId link, ChannelMask channels) {
    if ((channels & ~channels_[link]) == 0 || network_.is_host(network_.links()[link].dst)) return;
    if (channels_[link] == 0) links_.push_back(link);
    channels_[link] |= channels;
    pending_.push_back(link);
  }

  const Topology& network_;
  const Climbs& climbs_;
  std::vector<ChannelMask> channels_;  // by link
  std::vector<LinkId> links_;
  std::vector<LinkId> pending_;
  std::vector<Seen> seen_;  // by node
};

// Hosts that have the same neighbours have the same routes, unless one of their own links fails.
std::vector<HostId> unlike_hosts(const Topology& network, GraphChannels::Stages stages) {
  std::set<std::set<NodeId>> known;
  std::vector<HostId> hosts;
  for (const HostId host : network.hosts()) {
    std::set<NodeId> neighbours;
    for (const Link& link : network.links_from(host)) {
      neighbours.insert(link.dst);
      const LinkId id = network.link_id(host, link.src_port);
      if (std::ranges::any_of(stages, [id](const auto& is_down) { return is_down[id]; }))
        neighbours.insert(host);
    }
    if (known.insert(std::move(neighbours)).second) hosts.push_back(host);
  }
  return hosts;
}

struct Layers {
  Climbs climbs;
  int count = 1;
  std::vector<LinkId> cycle = {};
};

class LayerSearch {
 public:
  LayerSearch(const Topology& network, const Routes& healthy, GraphChannels::Stages stages)
      : network_(network),
        healthy_(healthy),
        stages_(stages),
        hosts_(unlike_hosts(network, stages)),
        worst_(routes_without(*std::ranges::max_element(
            stages, {}, [](const auto& is_down) { return std::ranges::count(is_down, true); }))) {}

  // This spares a large Clos the search for a cycle, which looks at every pair of ports.
  [[nodiscard]] bool is_clos() const {
    const Climbs climbs =
        with_channel(Climbs(network_.links().size()), 0, ranks_by_tier(network_), network_);
    return stages_.size() == 1 && load_on(1, climbs, 1) == 0;
  }

  // Each channel takes the ranks that leave the least for the next, or else those of the first.
  [[nodiscard]] Layers layer(int most, bool keeps_ranks) const {
    constexpr std::size_t kSampledHosts = 64;
    std::vector<SwitchRanks> candidates = candidate_ranks(network_);
    for (Layers layers{Climbs(network_.links().size())};; ++layers.count) {
      const int last = layers.count - 1;
      layers.cycle = cycle_on(last, layers.climbs);
      if (layers.cycle.empty() || layers.count == most) return layers;
      std::vector<std::int64_t> loads;
      loads.reserve(candidates.size());
      for (const SwitchRanks& ranks : candidates) {
        loads.push_back(load_on(last + 1, with_channel(layers.climbs, last, ranks, network_),
                                1 + (hosts_.size() / kSampledHosts)));
      }
      const SwitchRanks best = candidates[std::ranges::min_element(loads) - loads.begin()];
      layers.climbs = with_channel(layers.climbs, last, best, network_);
      if (keeps_ranks) candidates = {best};
    }
  }

 private:
  // Null stands for the healthy routes.
  [[nodiscard]] std::unique_ptr<Routes> routes_without(const std::vector<bool>& is_down) const {
    return std::ranges::count(is_down, true) == 0 ? nullptr : surviving_routes(network_, is_down);
  }

  // How many links have traffic on the channel, summed over every `step`th destination.
  [[nodiscard]] std::int64_t load_on(int channel, const Climbs& climbs, std::size_t step) const {
    ChannelTracer tracer(network_, climbs);
    std::int64_t load = 0;
    for (std::size_t index = 0; index < hosts_.size(); index += step) {
      tracer.clear();
      if (stages_.size() > 1) tracer.follow(healthy_, hosts_, hosts_[index]);
      tracer.follow(worst_ ? *worst_ : healthy_, hosts_, hosts_[index]);
      load += std::ranges::count_if(tracer.links(),
                                    [&](LinkId link) { return tracer.is_on(link, channel); });
    }
    return load;
  }

  // A packet may begin on the routes of one stage and end on those of the next.
  [[nodiscard]] std::vector<LinkId> cycle_on(int channel, const Climbs& climbs) const {
    ChannelDependencies dependencies(network_);
    ChannelTracer tracer(network_, climbs);
    std::set<std::pair<std::vector<bool>, std::vector<bool>>> changes;
    for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
      if (stage > 0 && !changes.emplace(stages_[stage - 1], stages_[stage]).second) continue;
      const auto earlier = stage > 0 ? routes_without(stages_[stage - 1]) : nullptr;
      const auto surviving = routes_without(stages_[stage]);
      const Routes& routes = surviving ? *surviving : healthy_;
      for (const HostId dst : hosts_) {
        tracer.clear();
        if (stage > 0) tracer.follow(earlier ? *earlier : healthy_, hosts_, dst);
        tracer.follow(routes, hosts_, dst);
        for (const LinkId link : tracer.links()) {
          if (tracer.is_on(link, channel))
            dependencies.add(link, routes.next_hops(network_.links()[link].dst, dst));
        }
      }
    }
    return dependencies.find_cycle();
  }

  const Topology& network_;
  const Routes& healthy_;
  GraphChannels::Stages stages_;
  std::vector<HostId> hosts_;
  std::unique_ptr<Routes> worst_;  // with the most links down
};

}  // namespace

GraphChannels::GraphChannels(const Topology& network, const Routes& healthy, Stages stages,
                             int most)
    : network_(network) {
  const LayerSearch search(network, healthy, stages);
  if (search.is_clos()) return;
  Layers best = search.layer(most, false);
  // With the same ranks throughout, a packet changes channel at every other switch at most.
  if (best.count > 2) {
    Layers other = search.layer(best.cycle.empty() ? best.count - 1 : most, true);
    if (other.cycle.empty()) best = std::move(other);
  }
  climbs_ = std::move(best.climbs);
  count_ = best.count;
  cycle_ = std::move(best.cycle);
}

}  // namespace netweave
