#include "net/topologies/halving.hpp"

#include <algorithm>
#include <numeric>

namespace netweave {

std::vector<HostId> narrowest_half(const Blueprint& plan, std::span<const RouterOrder> orders) {
  if (orders.empty()) return {};
  const std::size_t hosts = std::ranges::count(plan.nodes, true, &NodeSpec::is_host);
  std::vector<double> places(plan.nodes.size());
  std::vector<double> best_places;
  double narrowest = 0;
  for (const RouterOrder& order : orders) {
    for (auto node = static_cast<NodeId>(hosts); node < places.size(); ++node) {
      places[node] = order(node);
    }
    double cut = 0;
    for (const Cable& cable : std::span(plan.cables).subspan(hosts)) {
      if ((places[cable.one] < 0.5) != (places[cable.other] < 0.5)) {
        cut += static_cast<double>(cable.spec.rate);
      }
    }
    if (best_places.empty() || cut < narrowest) {
      best_places = places;
      narrowest = cut;
    }
  }
  std::vector<HostId> half(hosts);
  std::iota(half.begin(), half.end(), HostId{0});
  std::ranges::stable_sort(half, {},
                           [&](HostId host) { return best_places[plan.cables[host].other]; });
  half.resize(hosts / 2);
  std::ranges::sort(half);
  return half;
}

}  // namespace netweave
