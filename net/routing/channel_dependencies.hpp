#pragma once

#include <vector>

#include "net/topology.hpp"

namespace netweave {

// Which links of one virtual channel wait for which (Dally and Seitz, 1987).
class ChannelDependencies {
 public:
  // `network` must outlive it.
  explicit ChannelDependencies(const Topology& network)
      : network_(network), onward_(network.links().size()) {}

  // Packets that come by `link` leave its far end by these ports.
  void add(LinkId link, std::span<const PortId> ports);
  // Each link waits for the next, and the last for the first. Empty when there is no cycle.
  [[nodiscard]] std::vector<LinkId> find_cycle() const;

 private:
  [[nodiscard]] LinkId after(LinkId link, std::size_t port) const {
    return network_.link_id(network_.links()[link].dst, static_cast<PortId>(port));
  }
  [[nodiscard]] std::vector<LinkId> shortest_cycle_through(LinkId first) const;

  const Topology& network_;
  std::vector<std::vector<bool>> onward_;  // by link, then by port of its far end
};

}  // namespace netweave
