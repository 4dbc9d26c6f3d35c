#include "engines/flow/link_pools.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <unordered_set>

namespace netweave {
namespace {

constexpr std::uint64_t kAlone = 1;

// By link, a hash of the layers that it is in and of its shares of them. It is zero for a link
// that no data takes, and kAlone for one that is a layer by itself.
std::vector<std::uint64_t> signatures_of(const World& world, RouteTracer& tracer) {
  const Topology& topology = world.plan.topology();
  const ConnectionTable& table = world.traffic.table();
  std::vector<std::uint64_t> signatures(topology.links().size());
  const auto carries_data = [](const Connection& connection) {
    return !connection.is_control && !connection.is_of_tree() && connection.src != connection.dst;
  };
  bool spreads_in_network = false;
  for (const Connection& connection : table.connections) {
    spreads_in_network |=
        carries_data(connection) && !connection.is_in_server && tracer.may_spread(connection);
  }
  RouteTracer::Route route;
  std::unordered_set<LayerId> seen;
  for (const Connection& connection : table.connections) {
    if (!carries_data(connection) ||
        !(connection.is_in_server ? tracer.may_spread(connection) : spreads_in_network))
      continue;
    tracer.trace(connection, RouteTracer::Way::data, route);
    for (const auto& [layer, share] : route.layers) {
      if (tracer.is_one_link(layer)) {
        signatures[layer] = kAlone;
      } else if (seen.insert(layer).second) {
        for (const auto& [link, part] : tracer.links_of(layer)) {
          if (signatures[link] != kAlone)
            signatures[link] = combine(combine(signatures[link], layer), std::llround(part * 1e9));
        }
      }
    }
  }
  return signatures;
}

}  // namespace

// A reduction tree takes single links of a pool, but its bytes count against the whole pool, since
// traffic that spreads can make way for them.
LinkPools::LinkPools(const World& world, RouteTracer& tracer)
    : tracer_(tracer),
      pool_of_(world.plan.topology().links().size()),
      next_in_pool_(pool_of_.size(), kNoId) {
  std::iota(pool_of_.begin(), pool_of_.end(), PoolId{0});
  const std::vector<std::uint64_t> signatures = signatures_of(world, tracer);
  std::unordered_map<std::uint64_t, LinkId> last_with;
  for (LinkId link = 0; link < pool_of_.size(); ++link) {
    if (signatures[link] <= kAlone) continue;
    const Rate rate = world.plan.topology().links()[link].spec.rate;
    const auto [last, is_first] = last_with.try_emplace(combine(signatures[link], rate), link);
    if (is_first) continue;
    pool_of_[link] = pool_of_[last->second];
    next_in_pool_[std::exchange(last->second, link)] = link;
  }
}

std::span<const RouteTracer::Share> LinkPools::pools_of(LayerId layer) {
  const auto [entry, is_new] = pools_of_.try_emplace(layer);
  if (is_new) {
    std::map<PoolId, double> shares;
    for (const auto& [link, share] : tracer_.links_of(layer)) shares[pool_of_[link]] += share;
    for (const auto& [pool, share] : shares) entry->second.push_back({pool, share});
  }
  return entry->second;
}

}  // namespace netweave
