#include "app/simulation/telemetry_sampler.hpp"

#include <algorithm>

namespace netweave {
namespace {

constexpr Time kFirstInterval = 10 * kMicrosecond;
constexpr std::int64_t kCellsPerDoubling = 500'000;
constexpr std::int64_t kFewestRowsPerDoubling = 16;
constexpr std::int64_t kMostRowsPerDoubling = 4096;

bool is_busy(const LinkSample& link) {
  return (link.tx_bytes | link.max_queue_bytes | link.ecn_marks | link.drops | link.paused) != 0;
}

}  // namespace

TelemetrySampler::TelemetrySampler(const Settings& scenario, Fabric& fabric, RunObserver& observer)
    : fabric_(fabric), observer_(observer) {
  if (!scenario.has("telemetry")) return;
  const Settings settings = scenario.section("telemetry");
  sample_.resize(fabric.topology().links().size());
  held_ = sample_;
  next_cut_ = interval_ = settings.has("interval") ? settings.time("interval") : kFirstInterval;
  if (!settings.has("interval")) {
    rows_per_doubling_ = std::clamp<std::int64_t>(kCellsPerDoubling / (std::ssize(sample_) + 1),
                                                  kFewestRowsPerDoubling, kMostRowsPerDoubling);
  }
}

void TelemetrySampler::cut(Time next_event) {
  const Time now = next_cut_;
  const bool was_busy = take_sample(now);
  if (was_busy && ++rows_ == rows_per_doubling_) {
    rows_ = 0;
    interval_ *= 2;
  }
  start_ = was_busy ? now : std::max(now, next_event / interval_ * interval_);
  next_cut_ = std::min(kForever, (start_ / interval_ * interval_) + interval_);
}

bool TelemetrySampler::take_sample(Time end) {
  fabric_.sample(end, sample_);
  if (std::ranges::none_of(sample_, is_busy)) return false;
  emit_held(held_end_);
  emit_idle(start_);
  held_.swap(sample_);
  held_end_ = end;
  return true;
}

void TelemetrySampler::emit_held(Time end) {
  if (std::exchange(held_end_, kNever) == kNever) return;
  observer_.on_telemetry({std::exchange(emitted_until_, end), end, held_});
}

void TelemetrySampler::emit_idle(Time end) {
  if (emitted_until_ >= end) return;
  std::ranges::fill(held_, LinkSample{});
  observer_.on_telemetry({std::exchange(emitted_until_, end), end, held_});
}

void TelemetrySampler::finish(Time end) {
  if (interval_ == 0) return;
  if (end >= start_) take_sample(end);
  emit_held(std::min(held_end_, end));
  emit_idle(end);
}

}  // namespace netweave
