// Li et al., "HPCC: High Precision Congestion Control", SIGCOMM 2019. Like the authors' simulator
// it keeps a rate, and derives the paper's window from that.
#include <vector>

#include "transport/cc/rate_window.hpp"

namespace netweave {
namespace {

struct Parameters {
  double target_utilisation;
  std::int64_t max_stage;
  double additive_increase;
  double min_rate;
  bool reacts_fast;
  RateWindow window;
};

class Hpcc final : public CongestionControl {
 public:
  Hpcc(const Parameters& parameters, const ConnectionFacts& connection)
      : parameters_(parameters),
        connection_(connection),
        reference_rate_(static_cast<double>(connection.line_rate)) {
    set_rate(reference_rate_);
  }

  void on_ack(const Ack& ack) override {
    if (ack.hops.empty()) return;
    if (ack.hops.size() != previous_.size()) {
      previous_.assign(ack.hops.begin(), ack.hops.end());
      round_end_ = ack.sent;
      return;
    }
    const bool ends_round = ack.acknowledged > round_end_;
    if ((!ends_round && !parameters_.reacts_fast) || !measure(ack.hops)) return;

    const double load = utilisation_ / parameters_.target_utilisation;
    const bool is_multiplicative = load >= 1 || stage_ >= parameters_.max_stage;
    set_rate((is_multiplicative ? reference_rate_ / load : reference_rate_) +
             parameters_.additive_increase);
    if (ends_round) {
      reference_rate_ = rate;
      stage_ = is_multiplicative ? 0 : stage_ + 1;
      round_end_ = ack.sent;
    }
  }

  [[nodiscard]] double alpha(Time /*now*/) const override { return utilisation_; }

 private:
  void set_rate(double value) {
    rate =
        std::min(std::max(value, parameters_.min_rate), static_cast<double>(connection_.line_rate));
    window = parameters_.window.at(rate, connection_);
  }

  // Folds in the busiest hop; false when no record could be set against its predecessor.
  bool measure(std::span<const HopRecord> hops) {
    const auto base_rtt = static_cast<double>(parameters_.window.base_rtt());
    double highest = -1;
    double span = 0;
    for (std::size_t hop = 0; hop < hops.size(); ++hop) {
      const HopRecord& now = hops[hop];
      const HopRecord before = std::exchange(previous_[hop], now);
      const auto elapsed = static_cast<double>(now.time - before.time);
      const auto capacity = static_cast<double>(now.rate);
      const double sent = static_cast<double>(now.tx_bytes - before.tx_bytes);
      if (now.link != before.link || elapsed <= 0) continue;
      const auto queue = static_cast<double>(std::min(now.queue_bytes, before.queue_bytes));
      const double load =
          (sent / bytes_in(elapsed, capacity)) + (queue / bytes_in(base_rtt, capacity));
      if (load > highest) {
        highest = load;
        span = std::min(elapsed, base_rtt);
      }
    }
    if (highest < 0) return false;
    utilisation_ = ((utilisation_ * (base_rtt - span)) + (highest * span)) / base_rtt;
    return true;
  }

  const Parameters& parameters_;
  ConnectionFacts connection_;
  double reference_rate_;
  double utilisation_ = 1;
  std::int64_t stage_ = 0;
  std::int64_t round_end_ = 0;
  std::vector<HopRecord> previous_;
};

CongestionScheme make(const Settings& settings, const TransportFacts& facts) {
  // A hop count and 8 B a switch, with room for five as in the paper.
  const Bytes overhead =
      settings.size_or("telemetry", 2 + (8 * std::max<Bytes>(5, facts.most_switches)));
  return {.create = control_factory<Hpcc>(Parameters{
              .target_utilisation = settings.number("eta"),
              .max_stage = settings.integer("max_stage"),
              .additive_increase = scaled_rate(settings, "additive_increase", 40 * kMbps, facts),
              .min_rate = scaled_rate(settings, "min_rate", kGbps, facts),
              .reacts_fast = settings.flag("fast_react"),
              .window = RateWindow(settings, facts)}),
          .repaces = true,
          .needs_hop_records = true,
          .needs_one_path = true,
          .data_overhead = overhead,
          .ack_overhead = overhead};
}

const Registration<CongestionMaker> registration{
    {.category = "cc",
     .kind = "hpcc",
     .help = "HPCC: keeps the busiest link just below full, from in-band telemetry.",
     .parameters = RateWindow::with_keys(
         "variable",
         {
             {"eta", Type::number, "0.95", "Target utilisation", "0.01..1"},
             {"max_stage", Type::integer, "0", "Additive steps before a multiplicative increase",
              "0.."},
             {"additive_increase", Type::rate, "auto", "Auto is 40Mbps per 100Gbps"},
             {"min_rate", Type::rate, "auto", "Auto is 1Gbps per 100Gbps", "1Kbps.."},
             {"fast_react", Type::flag, "true", "Whether each ACK counts, or one a round trip"},
             {"telemetry", Type::size, "auto",
              "Added to each packet and ACK; auto is 42B, or more beyond five switches", "0..4KiB"},
         })},
    make};

}  // namespace
}  // namespace netweave
