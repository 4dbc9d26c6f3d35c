#include "engines/flow/zoom_background.hpp"

#include <algorithm>
#include <cmath>

namespace netweave {

bool ZoomBackground::crosses(const Footprint& footprint) const {
  return std::ranges::any_of(footprint.loads, [this](const Load& load) {
    return is_zoomed_[network_.fabric().pool_of(load)];
  });
}

bool ZoomBackground::crosses(ConnectionId connection) {
  const auto [entry, is_new] = crosses_.try_emplace(connection);
  if (is_new && !network_.fabric().world().traffic.table().connections[connection].is_of_tree())
    entry->second = crosses(network_.fabric().footprint_of(connection));
  return entry->second;
}

std::uint32_t ZoomBackground::stream_for(ConnectionId connection) {
  const auto [entry, is_new] = streams_.try_emplace(connection);
  if (is_new) entry->second = testbed_.add_stream(connection);
  return entry->second;
}

// A strand whose bottleneck is in the zoom pushes as hard as it could alone, and so builds the
// queue that holds it back. Any other keeps the pace that the rest of the fabric allows it.
void ZoomBackground::update(StrandId id) {
  constexpr double kLeastChange = 0.05;
  constexpr Bytes kChunk = 256 * kKiB;
  const Strand& strand = network_.strands()[id];
  const Transfer& transfer = *strand.transfer;
  if (strand.is_zoomed || !strand.is_on_links || strand.speed == 0) {
    stop(id);
    return;
  }
  const auto [entry, is_new] = sending_.try_emplace(id);
  Sending& sending = entry->second;
  if (is_new && crosses(transfer.footprint)) {
    for (const Payload& payload : transfer.payloads) {
      if (crosses(payload.connection))
        sending.streams.emplace_back(stream_for(payload.connection), payload);
    }
  }
  const SharedLinks& links = network_.strands().links();
  const ResourceId bottleneck = links.rates().bottleneck(id);
  const bool pushes = bottleneck != kNoId && is_zoomed_[links.pool_of(bottleneck)];
  const double speed = pushes ? 1 / strand.cost.time : strand.speed;
  if (std::abs(speed - sending.speed) <= kLeastChange * speed) return;
  sending.speed = speed;

  const double left = 1 - strand.progress_at(network_.now());
  const Bytes chunk = transfer.chunk() < Plan::kWhole ? transfer.chunk() : kChunk;
  const std::int64_t window =
      transfer.chunk() < Plan::kWhole ? transfer.recipe->plan->slots : kBufferSteps;
  for (const auto& [stream, payload] : sending.streams) {
    const auto bytes = static_cast<double>(std::max<Bytes>(1, payload.framed()));
    const Burst burst{
        .bytes = std::llround(left * bytes),
        .chunk = chunk,
        .interval = std::llround(std::min(static_cast<double>(chunk) / bytes, 1.0) / speed),
        .window = window};
    lockstep_.give(network_.now(), [this, actor = stream, burst](Time time) {
      Burst timed = burst;
      timed.start = time;
      testbed_.stop(actor);
      testbed_.send(actor, timed);
    });
  }
}

void ZoomBackground::stop(StrandId id) {
  const auto node = sending_.extract(id);
  if (!node) return;
  for (const auto& [stream, payload] : node.mapped().streams)
    lockstep_.give(network_.now(), [this, actor = stream](Time) { testbed_.stop(actor); });
}

}  // namespace netweave
