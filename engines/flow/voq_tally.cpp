#include "engines/flow/voq_tally.hpp"

#include <algorithm>

namespace netweave {

VoqTally::VoqTally(const FabricPlan& plan)
    : topology_(plan.topology()),
      queues_(dynamic_cast<const IngressQueues*>(plan.architecture())) {}

void VoqTally::SetName::add(std::uint64_t hash) {
  least = std::min(least, hash);
  greatest = std::max(greatest, hash);
}

std::uint64_t VoqTally::SetName::value() const { return combine(least, greatest); }

void VoqTally::add(const RouteTracer::Route& route, unsigned traffic_class, double bytes,
                   const RouteTracer& tracer, LinkPools& pools) {
  if (queues_ == nullptr) return;
  const auto link_of = [&](const RouteTracer::Share& layer) -> const Link& {
    return topology_.links()[tracer.first_link(layer.id)];
  };
  const auto is_beyond = [&](const RouteTracer::Share& layer) {
    return queues_->is_member(link_of(layer).src);
  };
  const auto first = std::ranges::find_if(route.layers, is_beyond);
  if (first == route.layers.begin() || first == route.layers.end()) return;
  const std::span beyond(first, std::find_if_not(first, route.layers.end(), is_beyond));
  const RouteTracer::Share& entry = *(first - 1);
  const std::optional<std::uint32_t> source = queues_->queue_of(link_of(entry), traffic_class);
  if (!source) return;

  const std::uint64_t exit = combine(1, beyond.back().id);
  const std::uint64_t queue = combine(exit, *source);
  // A connection that is spread over several ports has a queue for each.
  const std::size_t ports =
      tracer.is_one_link(beyond.back().id) ? 1 : tracer.links_of(beyond.back().id).size();
  const double in_queue = by_queue_[queue] += bytes / static_cast<double>(ports);
  for (const RouteTracer::Share& layer : beyond) {
    pools.for_each_pool(layer.id, [&](PoolId pool, double /*share*/) {
      OfPool& own = by_pool_[pool];
      own.queues.add(queue);
      own.exits.add(exit);
      own.busiest = std::max(own.busiest, in_queue);
    });
  }
}

std::vector<Voqs> VoqTally::take(std::span<const Load> loads, std::uint32_t classes) {
  if (by_pool_.empty()) return {};
  std::vector<Voqs> voqs(loads.size());
  for (std::size_t index = 0; index < loads.size(); ++index) {
    const auto found = by_pool_.find(loads[index].resource / classes);
    if (found == by_pool_.end()) continue;
    const OfPool& own = found->second;
    voqs[index] = {own.queues.value(), own.exits.value(),
                   static_cast<float>(loads[index].amount / own.busiest)};
  }
  // Clearing would keep the buckets of the largest call, for each message to go through.
  by_queue_ = decltype(by_queue_)();
  by_pool_ = decltype(by_pool_)();
  return voqs;
}

}  // namespace netweave
