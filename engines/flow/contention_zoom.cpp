#include "engines/flow/contention_zoom.hpp"

#include <algorithm>

namespace netweave {
namespace {

constexpr Time kBetweenLooks = 50 * kMicrosecond;

}  // namespace

ContentionZoom::ContentionZoom(FluidNetwork& network, Zoom& zoom)
    : network_(network), zoom_(zoom), hops_left_(network.trials()->options().hops / 4) {}

bool ContentionZoom::is_contended(StrandId id) const {
  return network_.contention()->is_pressed(id) &&
         network_.strands()[id].transfer->footprint.network_bytes > 0;
}

void ContentionZoom::on_new_speed(StrandId id) {
  if (hops_left_ <= 0 || !is_contended(id)) return;
  last_contention_ = network_.now();
  if (!zoom_.is_open()) next_look_ = std::max(network_.now(), last_look_ + kBetweenLooks);
}

// Packets that could not even end what is under way would only disturb it.
bool ContentionZoom::can_afford_a_zoom() const {
  double hops = 0;
  for (const StrandId id : network_.strands().all()) {
    const Strand& strand = network_.strands()[id];
    if (strand.transfer->meets_outage()) return false;
    hops += (1 - strand.progress_at(network_.now())) * strand.transfer->footprint.hops;
  }
  return hops <= hops_left_;
}

std::optional<StopCause> ContentionZoom::act(Time now) {
  last_look_ = now;
  if (std::ranges::any_of(network_.strands().all(), [&](StrandId id) { return is_contended(id); }))
    last_contention_ = now;
  if (!zoom_.is_open()) {
    if (last_contention_ == now && can_afford_a_zoom()) zoom_.begin_unseen(now);
  } else if (const double hops = zoom_.hops();
             hops >= hops_left_ || now - last_contention_ >= kMemoryOfAControl) {
    hops_left_ -= hops;
    zoom_.end_unseen(now);
  }
  next_look_ = zoom_.is_open() ? now + kBetweenLooks : kForever;
  return std::nullopt;
}

}  // namespace netweave
