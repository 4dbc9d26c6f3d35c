#include "net/faults/cut_off.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <map>
#include <set>

namespace netweave {

std::vector<HostId> hosts_cut_off(const FabricPlan& plan, const FaultPlan& faults, Time time) {
  std::set<std::pair<NodeId, PortId>> dead;
  for (const LinkFault& fault : faults.links) {
    if (fault.effect != LinkFault::Effect::down || !fault.period.contains(time)) continue;
    const Link& link = plan.topology().links()[fault.link];
    dead.insert({{link.src, link.src_port}, {link.dst, link.dst_port}});
  }
  if (dead.empty()) return {};

  // Hosts do not forward, so islands are made of switches, and a host may be on several.
  const Topology& network = plan.network();
  const auto is_live = [&](const Link& link) { return !dead.contains({link.src, link.src_port}); };
  boost::disjoint_sets_with_storage<> islands(network.nodes().size());
  for (const Link& link : network.links()) {
    if (is_live(link) && !network.is_host(link.src) && !network.is_host(link.dst))
      islands.union_set(link.src, link.dst);
  }
  std::map<std::size_t, std::set<HostId>> residents;
  for (const Link& link : network.links()) {
    if (is_live(link) && network.is_host(link.src))
      residents[islands.find_set(link.dst)].insert(link.src);
  }
  const auto largest = std::ranges::max_element(
      residents, {}, [](const auto& island) { return island.second.size(); });
  std::vector<HostId> cut_off;
  std::ranges::copy_if(network.hosts(), std::back_inserter(cut_off), [&](HostId host) {
    return largest == residents.end() || !largest->second.contains(host);
  });
  return cut_off;
}

}  // namespace netweave
