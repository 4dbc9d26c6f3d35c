#include "net/deadlock.hpp"

#include <algorithm>
#include <map>

#include "core/format.hpp"
#include "net/switch/switch.hpp"

namespace netweave {
namespace {

// For each link, the stuck links whose queues hold packets that came over it.
using Waits = std::map<LinkId, std::vector<LinkId>>;

Waits stuck_queues(const Fabric& fabric, unsigned traffic_class, Time since) {
  const Topology& topology = fabric.topology();
  Waits waits;
  for (const Link& link : topology.links()) {
    if (topology.is_host(link.src)) continue;
    const auto& device = dynamic_cast<const Switch&>(*fabric.devices()[link.src]);
    const Port& port = device.ports()[link.src_port];
    if ((port.waiting & port.blocked & class_bit(traffic_class)) == 0 ||
        (*device.detail(link.src_port).lanes)[traffic_class].blocked_since > since) {
      continue;
    }
    for (const PortId source : device.sources(link.src_port, traffic_class)) {
      const Link& back = topology.links_from(link.src)[source];
      waits[topology.link_id(back.dst, back.dst_port)].push_back(
          topology.link_id(link.src, link.src_port));
    }
  }
  return waits;
}

// Links that wait for nothing are peeled off; from any that remains, the waits lead into a cycle.
std::vector<LinkId> find_cycle(Waits waits) {
  for (std::size_t peeled = 1; peeled > 0;) {
    for (auto& [link, others] : waits) {
      std::erase_if(others, [&](LinkId other) { return !waits.contains(other); });
    }
    peeled = std::erase_if(waits, [](const auto& entry) { return entry.second.empty(); });
  }
  if (waits.empty()) return {};
  std::vector<LinkId> walk;
  LinkId link = waits.begin()->first;
  for (; std::ranges::find(walk, link) == walk.end(); link = waits[link].front())
    walk.push_back(link);
  return {std::ranges::find(walk, link), walk.end()};
}

}  // namespace

std::vector<std::string> find_deadlock(const Fabric& fabric, Time since) {
  const Topology& topology = fabric.topology();
  std::vector<std::string> lines;
  for (unsigned traffic_class = 0; traffic_class < kTrafficClasses; ++traffic_class) {
    const std::vector<LinkId> cycle = find_cycle(stuck_queues(fabric, traffic_class, since));
    if (cycle.empty()) continue;
    std::string names = topology.name(topology.links()[cycle.front()].src);
    for (const LinkId link : cycle) names += " -> " + topology.name(topology.links()[link].dst);
    lines.push_back(fmt::format("class {} is held in a cycle, each switch waiting for the next: {}",
                                traffic_class, names));
  }
  return lines;
}

}  // namespace netweave
