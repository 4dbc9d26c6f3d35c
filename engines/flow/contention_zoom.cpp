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

// Faults that lose packets, or may yet, are left to Outages, since a zoom's start or end would cut
// a timeout short. And packets that could not even end what is under way would only disturb it.
bool ContentionZoom::can_begin(Time now) const {
  const FluidFabric& fabric = network_.fabric();
  if (fabric.faults().has_outage || fabric.faults().has_loss || fabric.next_change() < kForever ||
      network_.outages().has_waits())
    return false;
  double hops = 0;
  for (const StrandId id : network_.strands().all()) {
    const Strand& strand = network_.strands()[id];
    if (strand.transfer->meets_outage()) return false;
    hops += (1 - strand.progress_at(now)) * strand.transfer->footprint.hops;
  }
  return hops <= hops_left_;
}

// A transfer that the fluid would have ended may be waiting for a timeout.
bool ContentionZoom::is_over(Time now) const {
  const Strands& strands = network_.strands();
  return now - last_contention_ >= kMemoryOfAControl &&
         std::ranges::none_of(strands.all(),
                              [&](StrandId id) { return strands[id].progress_at(now) == 1; });
}

std::optional<StopCause> ContentionZoom::act(Time now) {
  last_look_ = now;
  if (std::ranges::any_of(network_.strands().all(), [&](StrandId id) { return is_contended(id); }))
    last_contention_ = now;
  if (!zoom_.is_open()) {
    is_open_ = last_contention_ == now && can_begin(now);
    if (is_open_) zoom_.begin_unseen(now);
  } else if (const double hops = zoom_.hops(); is_open_ && (hops >= hops_left_ || is_over(now))) {
    hops_left_ -= hops;
    is_open_ = false;
    zoom_.end_unseen(now);
  }
  next_look_ = is_open_ ? now + kBetweenLooks : kForever;
  return std::nullopt;
}

}  // namespace netweave
