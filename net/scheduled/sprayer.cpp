#include "net/scheduled/sprayer.hpp"

#include <algorithm>
#include <limits>

namespace netweave {

Sprayer::Sprayer(SwitchContext context, ScheduledDomain& domain,
                 std::unique_ptr<RoutingPolicy> others)
    : context_(context),
      domain_(domain),
      others_(std::move(others)),
      random_(context.seed(), 0, "cell spraying") {}

// In bytes, up to one packet.
float Sprayer::draw_jitter() {
  return static_cast<float>(random_.uniform() * static_cast<double>(context_.largest_packet()));
}

Sprayer::Spread& Sprayer::spread_to(std::uint32_t target, Time now) {
  if (spreads_.empty()) spreads_.resize(domain_.layout.targets().size());
  if (!spreads_[target]) spreads_[target] = std::make_unique<Spread>();
  Spread& spread = *spreads_[target];
  if (now < spread.valid_until) return spread;
  spread.valid_until = domain_.reachability.next_change(now);
  spread.is_reachable =
      domain_.reachability.weigh_ports(context_.id(), target, now, spread.weights);
  spread.latest_turn = 0;
  spread.turns.assign(spread.weights.size(), 0);
  spread.jitters.resize(spread.weights.size());
  for (float& jitter : spread.jitters) jitter = draw_jitter();
  return spread;
}

PortId Sprayer::choose(const Packet& packet, std::span<const PortId> candidates, Time now) {
  // A link that has been out of use makes up for no more packets than this.
  constexpr Bytes kMostPacketsBehind = 16;
  const CellTag* tag = context_.find(packet, kCellTag);
  if (tag == nullptr) return others_->choose(packet, candidates, now);
  Spread& spread = spread_to(tag->target, now);
  const std::span<const Port> ports = context_.ports();
  double soonest = std::numeric_limits<double>::infinity();
  std::optional<PortId> best;
  for (const PortId port : candidates) {
    const double weight = spread.weights[port];
    if (weight == 0) continue;
    const Bytes ahead = ports[port].queue_bytes + packet.wire_bytes;
    const double end =
        spread.turns[port] + ((static_cast<double>(ahead) + spread.jitters[port]) / weight);
    if (end >= soonest) continue;
    soonest = end;
    best = port;
  }
  // After a failure, the routes may be longer ones of which the weights know nothing.
  if (!best) return candidates[random_.below(static_cast<std::uint32_t>(candidates.size()))];
  const double weight = spread.weights[*best];
  const auto most_behind = static_cast<double>(kMostPacketsBehind * context_.largest_packet());
  double& turn = spread.turns[*best];
  turn = std::max(turn, spread.latest_turn - (most_behind / weight));
  spread.latest_turn = std::max(spread.latest_turn, turn);
  const CellFormat& cells = context_.topology().links_from(context_.id())[*best].spec.cells;
  turn += static_cast<double>(packet.wire_bytes + cells.overhead(packet.wire_bytes)) / weight;
  spread.jitters[*best] = draw_jitter();
  return *best;
}

}  // namespace netweave
