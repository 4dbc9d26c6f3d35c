#pragma once

#include <span>
#include <vector>

#include "net/routing/direct_routes.hpp"

namespace netweave {

// Virtual channels for the shortest paths of any graph. Each channel ranks the switches, and a
// packet that has descended may not climb again on it, as in up*/down* routing (Schroeder et al.,
// 1991). One that has to takes the next channel. The last needs no ranks: channels are added until
// the packets that are left wait for each other in no cycle.
class GraphChannels {
 public:
  // The links that the routes avoid, by id, from the start and after each reconvergence.
  using Stages = std::span<const std::vector<bool>>;

  // Uses no more than `most`. `network` must outlive it.
  GraphChannels(const Topology& network, const Routes& healthy, Stages stages, int most);

  [[nodiscard]] int count() const { return count_; }
  // Links that can wait for each other on the last channel; empty if there were enough.
  [[nodiscard]] std::span<const LinkId> cycle() const { return cycle_; }

  [[nodiscard]] bool is_router(NodeId node) const {
    return node < network_.nodes().size() && !network_.links_from(node).empty();
  }
  // `from` is no port for a packet that the switch has made.
  [[nodiscard]] Turn turn(NodeId node, PortId from, PortId to, unsigned channel) const {
    const std::span<const Link> links = network_.links_from(node);
    if (network_.is_host(links[to].dst)) return Turn::to_host;
    if (from >= links.size()) return Turn::onward;
    const unsigned both =
        climbs_[network_.link_id(node, from)] & climbs_[network_.link_id(node, to)];
    return ((both >> channel) & 1U) != 0 ? Turn::back : Turn::onward;
  }

 private:
  const Topology& network_;
  std::vector<std::uint8_t> climbs_;  // by link, a bit for each channel
  int count_ = 1;
  std::vector<LinkId> cycle_;
};

}  // namespace netweave
