#include "net/deadlock.hpp"

#include <algorithm>
#include <map>

#include "core/format.hpp"
#include "net/switch/switch.hpp"

namespace netweave {
namespace {

struct LinkLane {
  unsigned lane;
  LinkId link;

  auto operator<=>(const LinkLane&) const = default;
};

// For each lane of a link, the stuck queues that hold packets which came over it.
using Waits = std::map<LinkLane, std::vector<LinkLane>>;

Waits stuck_queues(const Fabric& fabric, Time since) {
  const Topology& topology = fabric.topology();
  std::vector<std::pair<LinkLane, LinkLane>> own;
  for (const Link& link : topology.links()) {
    const Device* sender = fabric.devices()[link.src].get();
    if (sender == nullptr) continue;
    const Port& port = sender->ports()[link.src_port];
    if ((port.waiting & port.blocked) == 0) continue;
    const auto* device = dynamic_cast<const Switch*>(sender);
    if (device == nullptr) continue;
    for (unsigned lane = 0; lane < kTrafficClasses; ++lane) {
      if ((port.waiting & port.blocked & class_bit(lane)) == 0 ||
          (*device->detail(link.src_port).lanes)[lane].blocked_since > since) {
        continue;
      }
      for (const Switch::Source source : device->sources(link.src_port, lane)) {
        const Link& back = topology.links_from(link.src)[source.port];
        own.emplace_back(LinkLane{source.lane, topology.link_id(back.dst, back.dst_port)},
                         LinkLane{lane, topology.link_id(link.src, link.src_port)});
      }
    }
  }
  Waits waits;
  for (const auto& of_rank : fabric.split().ranks().of_all(own)) {
    for (const auto& [from, queue] : of_rank) waits[from].push_back(queue);
  }
  return waits;
}

// Queues that wait for nothing are peeled off; from any that remains, the waits lead into a cycle.
std::vector<LinkLane> find_cycle(Waits& waits) {
  for (std::size_t peeled = 1; peeled > 0;) {
    for (auto& [queue, others] : waits) {
      std::erase_if(others, [&](LinkLane other) { return !waits.contains(other); });
    }
    peeled = std::erase_if(waits, [](const auto& entry) { return entry.second.empty(); });
  }
  if (waits.empty()) return {};
  std::vector<LinkLane> walk;
  LinkLane queue = waits.begin()->first;
  for (; std::ranges::find(walk, queue) == walk.end(); queue = waits[queue].front()) {
    walk.push_back(queue);
  }
  return {std::ranges::find(walk, queue), walk.end()};
}

}  // namespace

std::vector<std::string> find_deadlock(const Fabric& fabric, Time since) {
  const Topology& topology = fabric.topology();
  std::vector<std::string> lines;
  Waits waits = stuck_queues(fabric, since);
  for (auto cycle = find_cycle(waits); !cycle.empty(); cycle = find_cycle(waits)) {
    std::string names = topology.name(topology.links()[cycle.front().link].src);
    for (const LinkLane queue : cycle) {
      names += " -> " + topology.name(topology.links()[queue.link].dst);
    }
    const unsigned lane = cycle.front().lane;
    lines.push_back(fmt::format("class {} is held in a cycle, each switch waiting for the next: {}",
                                lane, names));
    // One cycle for each lane says enough.
    std::erase_if(waits, [lane](const auto& entry) { return entry.first.lane == lane; });
  }
  return lines;
}

}  // namespace netweave
