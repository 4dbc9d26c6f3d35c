#include "engines/flow/rewiring_zoom.hpp"

#include <algorithm>
#include <bit>

#include "core/format.hpp"
#include "core/quantity.hpp"

namespace netweave {
namespace {

std::vector<Period> joined(std::vector<Period> periods) {
  std::ranges::sort(periods, {}, &Period::from);
  std::vector<Period> apart;
  for (const Period& period : periods) {
    if (apart.empty() || apart.back().until < period.from) apart.push_back(period);
    apart.back().until = std::max(apart.back().until, period.until);
  }
  return apart;
}

// The first that ends after `time`, or else one that never begins.
Period period_after(const std::vector<Period>& periods, Time time) {
  const auto found = std::ranges::upper_bound(periods, time, {}, &Period::until);
  return found != periods.end() ? *found : Period{kForever, kForever};
}

std::uint64_t hash_of_routes(const Footprint& footprint) {
  std::uint64_t hash = footprint.faults.has_outage ? 1 : 0;
  for (const Load& load : footprint.loads)
    hash = combine(combine(hash, load.resource), std::bit_cast<std::uint32_t>(load.amount));
  return hash;
}

}  // namespace

RewiringZoom::RewiringZoom(FluidNetwork& network, const CircuitTable& circuits, Zoom* zoom)
    : network_(network),
      circuits_(circuits),
      zoom_(zoom),
      hops_left_(network.trials()->options().hops_in_place()) {
  if (zoom == nullptr) return;
  for (const CircuitCable& cable : circuits.cables) {
    for (const CircuitCable::Span& span : cable.spans) {
      if (span.lit > span.set) dark_.push_back({span.set, span.lit});
    }
  }
  spans_ = dark_ = joined(std::move(dark_));
  for (const Time change : circuits.changes) spans_.push_back({change, change});
  for (Period& span : spans_)
    span = {std::max<Time>(0, span.from - kMemoryOfAControl), span.until + kMemoryOfAControl};
  spans_ = joined(std::move(spans_));
  next_look_ = period_after(spans_, 0).from;
}

// That is left to Outages, which can tell how a flow gives up.
bool RewiringZoom::meets_lasting_outage(StrandId id) const {
  if (!network_.strands()[id].transfer->footprint.faults.has_outage) return false;
  const auto is_down = [](const LinkFault& fault) {
    return fault.effect == LinkFault::Effect::down;
  };
  return !period_after(dark_, network_.now()).contains(network_.now()) ||
         std::ranges::any_of(network_.fabric().states().frozen().links, is_down);
}

// A transfer that the fluid would have ended may be waiting for a timeout.
bool RewiringZoom::is_over(Time now) const {
  const Strands& strands = network_.strands();
  return !period_after(spans_, now).contains(now) && met_.empty() && now >= settles_at_ &&
         std::ranges::none_of(strands.all(),
                              [&](StrandId id) { return strands[id].progress_at(now) == 1; });
}

std::optional<StopCause> RewiringZoom::act(Time now) {
  const Period span = period_after(spans_, now);
  if (is_open_ && (must_close_ || is_over(now))) {
    close(now);
  } else if (!is_open_ && span.contains(now)) {
    try_to_open(now);
  }
  next_look_ = span.contains(now) ? span.until : span.from;
  if (is_open_ && settles_at_ > now) next_look_ = std::min(next_look_, settles_at_);
  return std::nullopt;
}

// Packets that could not even end what is under way would only disturb it, and a zoom's start would
// cut a timeout short.
void RewiringZoom::try_to_open(Time now) {
  hops_begun_ = 0;
  for (const StrandId id : network_.strands().all()) {
    const Strand& strand = network_.strands()[id];
    if (meets_lasting_outage(id) || (strand.transfer->meets_outage() && strand.started < now))
      return;
    hops_begun_ += (1 - strand.progress_at(now)) * strand.transfer->footprint.hops;
  }
  if (hops_begun_ >= hops_left_ || zoom_->is_open()) return;
  is_open_ = true;
  zoom_->begin_unseen(now);
}

void RewiringZoom::close(Time now) {
  if (!met_.empty() && !first_as_fluid_) {
    first_as_fluid_ = std::ranges::min_element(met_, {}, [](const auto& entry) {
                        return std::pair(entry.second.time, entry.second.workload);
                      })->second;
  }
  met_.clear();
  unsettled_.clear();
  is_open_ = must_close_ = false;
  hops_left_ -= zoom_->hops();
  zoom_->end_unseen(now);
}

void RewiringZoom::on_start(StrandId id, const Onset& /*onset*/) {
  const Time now = network_.now();
  if (!is_open_) {
    // What was too large has ended.
    if (network_.strands().count() == 1 && period_after(spans_, now).contains(now))
      next_look_ = now;
    return;
  }
  const Transfer& transfer = *network_.strands()[id].transfer;
  if (const auto found = unsettled_.find(transfer.workload);
      found != unsettled_.end() && now < settles_at_ && transfer.footprint.network_bytes > 0)
    met_.emplace(id, found->second);
  hops_begun_ += transfer.footprint.hops;
  must_close_ |= hops_begun_ > hops_left_ || meets_lasting_outage(id);
  if (must_close_) next_look_ = now;
}

// While a workload's transfers end well after the fluid would have them, its next ones stay
// packets.
void RewiringZoom::on_end(StrandId id) {
  constexpr double kLate = 1.1;
  if (!is_open_) return;
  const Time now = network_.now();
  const Strand& strand = network_.strands()[id];
  const double as_fluid =
      strand.progress + (strand.speed * static_cast<double>(now - strand.since));
  if (const auto met = met_.extract(id); met && (strand.progress == 1 || as_fluid > kLate)) {
    unsettled_.emplace(met.mapped().workload, met.mapped());
    settles_at_ = now + kMemoryOfAControl;
  }
  if (met_.empty() && !period_after(spans_, now).contains(now))
    next_look_ = std::min(next_look_, std::max(now, settles_at_));
}

void RewiringZoom::on_epoch_end() {
  routes_before_.clear();
  if (!std::ranges::binary_search(circuits_.changes, network_.now())) return;
  for (const StrandId id : network_.strands().all())
    routes_before_[id] = hash_of_routes(network_.strands()[id].transfer->footprint);
}

void RewiringZoom::on_epoch_begin() {
  for (const StrandId id : network_.strands().all()) {
    const Strand& strand = network_.strands()[id];
    must_close_ |= is_open_ && meets_lasting_outage(id);
    const auto before = routes_before_.find(id);
    if (before == routes_before_.end() ||
        before->second == hash_of_routes(strand.transfer->footprint))
      continue;
    const Meeting meeting{strand.transfer->workload, network_.now()};
    if (!strand.is_zoomed && !first_as_fluid_) first_as_fluid_ = meeting;
    if (strand.is_zoomed && is_open_) met_.try_emplace(id, meeting);
  }
  if (must_close_) next_look_ = network_.now();
}

std::optional<std::string> RewiringZoom::warning() const {
  if (!first_as_fluid_) return std::nullopt;
  return fmt::format(
      "the circuits under {} changed at {}, and the flow engine could not run that as packets, so "
      "its time may be far off; {}, or use engine: packet",
      network_.fabric().world().workloads[first_as_fluid_->workload].name,
      format_time(first_as_fluid_->time),
      zoom_ != nullptr ? "raise engine.trials.hops, unless a link is down then"
                       : "widen engine.zoom");
}

}  // namespace netweave
