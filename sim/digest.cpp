#include "sim/digest.hpp"

#include <cmath>
#include <ranges>

#include "core/format.hpp"
#include "core/random.hpp"

namespace netweave {
namespace {

class Digest {
 public:
  void add(const auto&... values) { (add_one(values), ...); }
  [[nodiscard]] std::string text() const { return fmt::format("{:016x}", hash_); }

 private:
  template <class Whole>
    requires std::is_integral_v<Whole> || std::is_enum_v<Whole>
  void add_one(Whole value) {
    hash_ = combine(hash_, static_cast<std::uint64_t>(value));
  }

  // A double's last bits are left out, since compilers and C libraries differ in them.
  void add_one(double value) {
    constexpr int kBits = 32;
    if (!std::isfinite(value)) {
      add(std::isnan(value), value > 0);
      return;
    }
    int exponent = 0;
    const std::int64_t digits = std::llround(std::ldexp(std::frexp(value, &exponent), kBits));
    // Rounding up may reach the next power of two.
    const bool carries = std::abs(digits) == std::int64_t{1} << kBits;
    add(carries ? digits / 2 : digits, carries ? exponent + 1 : exponent);
  }

  void add_one(const std::optional<double>& value) { add(value.has_value(), value.value_or(0)); }

  void add_one(const std::ranges::sized_range auto& values) {
    add(values.size());
    for (const auto& value : values) add(value);
  }

  void add_one(const FlowRow& flow) {
    add(flow.src, flow.dst, flow.workload, flow.status, flow.bytes, flow.delivered_bytes,
        flow.start, flow.delivered, flow.finish, flow.packets, flow.retransmitted, flow.timeouts);
  }

  void add_one(const LinkRow& link) {
    const LinkTotals& totals = link.totals;
    add(totals.tx_bytes, totals.max_queue_bytes, totals.drops_by_cause, totals.trims,
        totals.ecn_marks, totals.pauses, totals.paused, totals.link_retries, totals.peak_xoff_use);
  }

  void add_one(const CollectiveRecord& call) {
    const CallKind& kind = *call.kind;
    add(kind.op, kind.ranks, kind.bytes, call.start, call.last_start, call.finish, kind.algorithm,
        kind.protocol, kind.channels, call.skipped);
  }

  void add_one(const StepRecord& step) {
    const StepSplit& split = step.split;
    add(step.start, step.finish, split.compute, split.exposed, split.bubble, split.straggler,
        split.idle, step.mfu, step.tokens_per_second);
  }

  void add_one(const Metric& metric) { add(metric.value); }

  void add_one(const RecordTable::Column& column) {
    std::visit([this](const auto& values) { this->add(values); }, column.values);
  }

  void add_one(const WorkloadRow& workload) {
    add(workload.collectives, workload.steps, workload.metrics);
    for (const RecordTable& table : workload.tables) {
      if (!table.is_on_request) add(table.columns);
    }
  }

  std::uint64_t hash_ = 0;
};

}  // namespace

std::string digest_of(const Results& results) {
  const PacketTotals& packets = results.packets;
  Digest digest;
  digest.add(results.status, results.sim_time, results.pause_response, results.mark_response);
  digest.add(packets.sent, packets.received, packets.dropped, packets.in_flight, packets.data_sent,
             packets.data_hops, packets.retransmitted);
  for (const auto& counter : results.outputs.counters) digest.add(counter.total());
  for (const auto& series : results.outputs.series)
    digest.add(series.samples, series.sum, series.min, series.max);
  digest.add(results.flows, results.links, results.workloads);
  return digest.text();
}

}  // namespace netweave
