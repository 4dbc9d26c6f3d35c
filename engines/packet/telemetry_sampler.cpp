#include "engines/packet/telemetry_sampler.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "engines/packet/world.hpp"

namespace netweave {
namespace {

constexpr Time kFirstInterval = 10 * kMicrosecond;
constexpr std::int64_t kRowsOfAKnownRun = 64;
constexpr std::int64_t kFewestRowsOfAZoom = 100;
constexpr std::int64_t kCellsPerDoubling = 500'000;
constexpr std::int64_t kFewestRowsPerDoubling = 16;
constexpr std::int64_t kMostRowsPerDoubling = 4096;
constexpr std::int64_t kMostCells = 250'000'000;  // 10 GB before compression

}  // namespace

void check_telemetry_size(const World& world) {
  if (!world.scenario.has("telemetry")) return;
  const Settings settings = world.scenario.section("telemetry");
  if (!settings.has("interval")) return;
  const auto interval = static_cast<double>(settings.time("interval"));
  const Topology& topology = world.plan.topology();
  // The most bytes that the hosts can receive in one interval give a lower bound on the rows.
  double bytes_per_row = 1;
  for (const Link& link : topology.links()) {
    if (!topology.is_host(link.dst)) continue;
    bytes_per_row += bytes_in(interval, static_cast<double>(link.spec.rate)) +
                     static_cast<double>(world.traffic.facts().largest_packet);
  }
  double rows = 0;
  for (const WorkloadEntry& job : world.workloads)
    rows += static_cast<double>(job.workload->total_bytes()) / bytes_per_row;
  if (const Settings stop = world.scenario.section("stop"); stop.has("time"))
    rows = std::min(rows, static_cast<double>(stop.time("time")) / interval);
  if (const double cells = rows * static_cast<double>(topology.links().size());
      cells > kMostCells) {
    settings.fail("interval",
                  fmt::format("would give about {:.2g} cells (rows times links) or more, "
                              "and the limit is {}; lengthen it, or leave it at auto",
                              cells, kMostCells));
  }
}

TelemetrySampler::TelemetrySampler(const Settings& scenario, std::size_t links,
                                   RunObserver& observer, Sample sample,
                                   std::function<Time()> next_change, Time least_duration)
    : scenario_(scenario),
      read_links_(std::move(sample)),
      observer_(observer),
      next_change_(std::move(next_change)) {
  if (!scenario.has("telemetry")) return;
  const Settings settings = scenario.section("telemetry");
  interval_ = kFirstInterval;
  while (2 * interval_ <= least_duration / kRowsOfAKnownRun) interval_ *= 2;
  next_cut_ = interval_ = settings.has("interval") ? settings.time("interval") : interval_;
  const std::int64_t columns = static_cast<std::int64_t>(links) + 1;
  rows_per_doubling_ =
      std::clamp(kCellsPerDoubling / columns, kFewestRowsPerDoubling, kMostRowsPerDoubling);
  rows_to_doubling_ = settings.has("interval")
                          ? kMostCells / columns
                          : std::max(rows_per_doubling_, 2 * least_duration / interval_);
}

void TelemetrySampler::double_the_interval() {
  rows_to_doubling_ = rows_per_doubling_;
  interval_ *= 2;
  const Settings settings = scenario_.section("telemetry");
  settings.note("interval", format_time(interval_));
  if (settings.has("interval"))
    settings.warn("interval", fmt::format("grows from the limit of {} cells on", kMostCells));
}

std::optional<StopCause> TelemetrySampler::act(Time now) {
  const bool was_busy = take_sample(now);
  if (was_busy && --rows_to_doubling_ == 0) double_the_interval();
  start_ = was_busy ? now : std::max(now, next_change_() / interval_ * interval_);
  set_next_cut();
  return std::nullopt;
}

void TelemetrySampler::set_next_cut() {
  next_cut_ = std::min(kForever, (start_ / interval_ * interval_) + interval_);
}

void TelemetrySampler::cut(Time now) {
  if (interval_ == 0) return;
  if (now > start_) take_sample(now);
  emit_held(kForever);
  emit_idle(now);
  start_ = now;
  set_next_cut();
}

void TelemetrySampler::refine(bool is_fine, Time now) {
  cut(now);
  if (interval_ == 0 || scenario_.section("telemetry").has("interval")) return;
  if (is_fine) {
    before_refining_ = {std::exchange(interval_, kFirstInterval), rows_to_doubling_};
    rows_to_doubling_ = std::max(rows_per_doubling_, kFewestRowsOfAZoom);
  } else {
    std::tie(interval_, rows_to_doubling_) = before_refining_;
  }
  set_next_cut();
}

bool TelemetrySampler::take_sample(Time end) {
  LinkSamples sample = read_links_(end);
  if (sample.are_idle()) return false;
  if (is_frozen(sample, end)) {
    frozen_ = std::move(sample);
    frozen_ends_.push_back(end);
    return true;
  }
  emit_held(kForever);
  emit_idle(start_);
  held_ = std::move(sample);
  held_end_ = end;
  return true;
}

bool TelemetrySampler::is_frozen(const LinkSamples& sample, Time end) const {
  const bool is_first = frozen_ends_.empty();
  if (start_ != (is_first ? held_end_ : frozen_ends_.back())) return false;
  LinkSamples::Cursor earlier(is_first ? sample : frozen_);
  for (LinkSamples::Cursor each(sample); each.link() != kNoId; each.next(), earlier.next()) {
    const LinkSample& now = each.sample();
    const LinkSample& before = earlier.sample();
    const bool carries_on =
        each.link() == earlier.link() && (now.tx_bytes | now.ecn_marks | now.drops) == 0 &&
        (now.paused == 0 || now.paused == end - start_) &&
        now.max_queue_bytes == before.max_queue_bytes && (now.paused == 0) == (before.paused == 0);
    if (!carries_on) return false;
  }
  return earlier.link() == kNoId;
}

void TelemetrySampler::emit(Time end, const LinkSamples& row) {
  observer_.on_telemetry({std::exchange(emitted_until_, end), end, row});
}

void TelemetrySampler::emit_held(Time until) {
  if (held_end_ == kNever) return;
  Time start = std::exchange(held_end_, kNever);
  emit(std::min(start, until), std::exchange(held_, {}));
  for (const Time end : std::exchange(frozen_ends_, {})) {
    if (start > until) break;
    LinkSamples row;
    frozen_.for_each_busy([&](LinkId link, LinkSample sample) {
      if (sample.paused != 0) sample.paused = std::min(end, until) - start;
      row.add(link, sample);
    });
    emit(std::min(end, until), row);
    start = end;
  }
}

void TelemetrySampler::emit_idle(Time end) {
  if (emitted_until_ < end) emit(end, {});
}

void TelemetrySampler::amend_held(Time end) {
  const LinkSamples since = read_links_(end);
  LinkSamples::Cursor cursor(since);
  // The run may have ended before the previous sample. A link that stayed paused then reports a
  // negative pause time.
  LinkSamples amended;
  held_.for_each_busy([&](LinkId link, LinkSample held) {
    const LinkSample later = cursor.move_to(link);
    held.tx_bytes += later.tx_bytes;
    if (end < held_end_ && later.paused < 0) held.paused -= held_end_ - end;
    amended.add(link, held);
  });
  held_ = std::move(amended);
}

void TelemetrySampler::finish(Time end) {
  if (interval_ == 0) return;
  if (end >= start_) {
    take_sample(end);
  } else if (held_end_ != kNever) {
    amend_held(end);
  }
  emit_held(end);
  emit_idle(end);
}

}  // namespace netweave
