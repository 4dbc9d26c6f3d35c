#include "engines/packet/reuse/fabric_changes.hpp"

#include <algorithm>
#include <functional>

namespace netweave {

FabricChanges::FabricChanges(const World& world)
    : world_(world), changes_{kForever}, changes_in_servers_{kForever} {
  const Topology& topology = world.plan.topology();
  const auto add = [](std::vector<Time>& changes, const Period& period) {
    changes.insert(changes.end(), {period.from, period.until});
  };
  for (const LinkFault& fault : world.faults.links) {
    add(changes_, fault.period);
    const Link& link = topology.links()[fault.link];
    if (topology.is_in_server(link)) add(changes_in_servers_, fault.period);
  }
  for (const ReceiverFault& fault : world.faults.receivers) add(changes_, fault.period);
  std::ranges::sort(changes_, std::greater{});
  std::ranges::sort(changes_in_servers_, std::greater{});
  advance(0);
}

Time FabricChanges::next_change(bool in_server) const {
  return in_server ? changes_in_servers_.back() : std::min(changes_.back(), route_change_);
}

void FabricChanges::advance(Time now) {
  while (changes_.back() <= now) changes_.pop_back();
  while (changes_in_servers_.back() <= now) changes_in_servers_.pop_back();
  route_change_ = world_.fabric.live_routes().next_change();
  find_lossy_links(now);
}

void FabricChanges::find_lossy_links(Time now) {
  is_lossy_.clear();
  for (const Link& link : world_.plan.topology().links())
    is_lossy_.push_back(link.spec.loss > 0 || link.spec.bit_error_rate > 0);
  for (const LinkFault& fault : world_.faults.links) {
    if (fault.probability > 0 && fault.period.contains(now)) is_lossy_[fault.link] = true;
  }
}

bool FabricChanges::is_lossy(const Footprint& footprint) const {
  return std::ranges::any_of(footprint.bytes,
                             [&](const auto& use) { return is_lossy_[use.first]; });
}

}  // namespace netweave
