// The Ultra Ethernet Consortium's network-signal congestion control, with the behaviour and
// constants of its reference simulator, uet-htsim. The gains are those of a 100 Gb/s network with
// a 12 us round trip, scaled to this one.
#include "transport/cc/nscc.hpp"

#include <algorithm>

namespace netweave {
namespace {

constexpr double kReferenceProduct = 150'000;
constexpr double kReferenceDelay = 12 * kMicrosecond;
constexpr double kUncongestedDelay = kMicrosecond;
constexpr double kPacketsPerAdjustment = 8;
constexpr double kQuickAdaptTargets = 4;
constexpr double kQuickAdaptGate = 8;

struct NsccParameters {
  double base_rtt;
  double target;
  double proportional_gain;
  double fair_gain;
  double step;
  double fast_gain;
  double decrease_gain;
  double largest_decrease;
  double delay_weight;
  double products;  // the largest window, in bandwidth-delay products
  double initial_window;
  bool adapts_quickly;
  bool reacts_to_last_hop;
};

class Nscc final : public CongestionControl {
 public:
  Nscc(const NsccParameters& parameters, const ConnectionFacts& connection)
      : parameters_(parameters),
        line_rate_(static_cast<double>(connection.line_rate)),
        packet_(static_cast<double>(connection.packet)),
        last_step_(static_cast<double>(connection.now)),
        last_decrease_(last_step_) {
    observe_rtt(parameters.base_rtt);
    window = parameters.initial_window;
    clamp();
  }

  void on_ack(const Ack& ack) override {
    const auto now = static_cast<double>(ack.now);
    const auto bytes = static_cast<double>(ack.bytes);
    achieved_ += bytes;
    ignored_ += bytes;
    since_adjustment_ += bytes;

    double delay = average_delay_;
    if (ack.rtt != kNever) {
      observe_rtt(static_cast<double>(ack.rtt));
      delay = static_cast<double>(ack.rtt) - base_rtt_;
      // A long delay without a mark is put down to one bad path, not to congestion.
      average(!ack.is_marked && delay > parameters_.target ? base_rtt_ / 4 : delay);
    }
    if (quick_adapt(now, ack.is_marked, delay, ack.in_flight)) return;

    if (ack.is_marked) {
      if (delay >= parameters_.target) decrease(now);
    } else if (delay >= parameters_.target) {
      pending_increase_ += parameters_.fair_gain * bytes;
    } else if (!increase_fast(bytes, delay)) {
      pending_increase_ += parameters_.proportional_gain * bytes * (parameters_.target - delay);
    }
    clamp();
    adjust(now);
  }

  void on_loss(const Loss& loss) override {
    const auto bytes = static_cast<double>(loss.bytes);
    if (loss.cause != Loss::Cause::timeout) {
      if (loss.rtt != kNever) observe_rtt(static_cast<double>(loss.rtt));
      ignored_ += bytes;
      average(parameters_.base_rtt);
      has_seen_loss_ = true;
      if (quick_adapt(static_cast<double>(loss.now), true, 0, loss.in_flight)) return;
    }
    if (loss.cause == Loss::Cause::last_hop_trim && !parameters_.reacts_to_last_hop) return;
    window -= bytes;
    clamp();
  }

 private:
  void observe_rtt(double rtt) {
    if (rtt >= base_rtt_) return;
    base_rtt_ = rtt;
    largest_window_ = std::max(packet_, parameters_.products * bytes_in(rtt, line_rate_));
  }
  void average(double delay) {
    average_delay_ += parameters_.delay_weight * (delay - average_delay_);
  }
  void clamp() { window = std::clamp(window, packet_, largest_window_); }

  // Under heavy congestion, drops the window to what arrived in the last period, then ignores the
  // marks of what was already in flight. Returns whether it has dealt with this signal.
  bool quick_adapt(double now, bool is_marked, double delay, Bytes in_flight) {
    bool is_claimed = is_marked && ignored_ < to_ignore_;
    if (!is_claimed && parameters_.adapts_quickly && now > period_end_) {
      is_claimed = period_end_ > 0 &&
                   (has_seen_loss_ || delay > kQuickAdaptTargets * parameters_.target) &&
                   achieved_ < largest_window_ / kQuickAdaptGate;
      if (is_claimed) {
        window = std::max(achieved_, packet_);
        to_ignore_ = static_cast<double>(in_flight);
        ignored_ = 0;
        has_seen_loss_ = false;
      }
      achieved_ = 0;
      period_end_ = now + base_rtt_ + parameters_.target;
    }
    if (is_claimed) pending_increase_ = since_adjustment_ = 0;
    return is_claimed;
  }

  bool increase_fast(double bytes, double delay) {
    uncongested_bytes_ = delay < kUncongestedDelay ? uncongested_bytes_ + bytes : 0;
    is_increasing_fast_ =
        delay < kUncongestedDelay && (is_increasing_fast_ || uncongested_bytes_ > window);
    if (is_increasing_fast_) window += parameters_.fast_gain * bytes;
    return is_increasing_fast_;
  }

  void decrease(double now) {
    is_increasing_fast_ = false;
    uncongested_bytes_ = 0;
    if (average_delay_ <= parameters_.target || now - last_decrease_ <= base_rtt_) return;
    const double excess = (average_delay_ - parameters_.target) / average_delay_;
    window *= 1 - std::min(parameters_.decrease_gain * excess, parameters_.largest_decrease);
    last_decrease_ = now;
  }

  void adjust(double now) {
    const double waited = now - last_step_;
    if (since_adjustment_ <= kPacketsPerAdjustment * packet_ && waited <= parameters_.base_rtt)
      return;
    window += pending_increase_ / window;
    if (waited >= parameters_.base_rtt) {
      window += parameters_.step;
      last_step_ = now;
    }
    pending_increase_ = since_adjustment_ = 0;
    clamp();
  }

  const NsccParameters& parameters_;
  double line_rate_;
  double packet_;
  double base_rtt_ = kUnlimited;
  double largest_window_ = 0;
  double average_delay_ = 0;
  double pending_increase_ = 0;
  double since_adjustment_ = 0;
  double last_step_;
  double last_decrease_;
  double uncongested_bytes_ = 0;
  double achieved_ = 0;
  double ignored_ = 0;
  double to_ignore_ = 0;
  double period_end_ = 0;
  bool is_increasing_fast_ = false;
  bool has_seen_loss_ = false;
};

CongestionScheme make(const Settings& settings, const TransportFacts& facts) {
  return nscc_scheme(settings, facts, false);
}

const Registration<CongestionMaker> registration{
    {.category = "cc",
     .kind = "nscc",
     .help = "UEC's sender control: a window steered by delay, marks and trims.",
     .parameters = nscc_keys()},
    make};

}  // namespace

CongestionScheme nscc_scheme(const Settings& settings, const TransportFacts& facts,
                             bool has_receiver_credit) {
  const Time base_rtt = settings.time_or("base_rtt", facts.round_trip);
  const auto target = static_cast<double>(settings.time_or(
      "target_delay", facts.switches_trim ? divide_up(base_rtt * 3, 4) : base_rtt));
  const double scale =
      static_cast<double>(bytes_in(base_rtt, facts.fastest_host)) / kReferenceProduct;
  const double step = static_cast<double>(facts.mtu) * scale;
  return {
      .create = control_factory<Nscc>(NsccParameters{
          .base_rtt = static_cast<double>(base_rtt),
          .target = target,
          .proportional_gain = settings.number("proportional_increase") * step / kReferenceDelay,
          .fair_gain = settings.number("fair_increase") * step,
          .step = settings.number("eta") * step,
          .fast_gain = settings.number("fast_increase") * scale,
          .decrease_gain = settings.number("gamma"),
          .largest_decrease = settings.number("max_decrease"),
          .delay_weight = settings.number("delay_weight"),
          .products = settings.number("max_window"),
          .initial_window = settings.has("initial_window")
                                ? static_cast<double>(settings.size("initial_window"))
                                : CongestionControl::kUnlimited,
          .adapts_quickly = settings.flag("quick_adapt"),
          .reacts_to_last_hop = !has_receiver_credit}),
      .needs_marks = true,
      .ecn = kUecMarking};
}

std::vector<Parameter> nscc_keys() {
  return {
      {"base_rtt", Type::time, "auto",
       "Auto is the path's round trip; each connection lowers it to its own", "1ns..100s"},
      {"target_delay", Type::time, "auto", "Auto is base_rtt, or 3/4 of it with trimming",
       "1ns..100s"},
      {"max_window", Type::number, "1.5", "In bandwidth-delay products", "0.001..1000"},
      {"initial_window", Type::size, "auto", "Auto is the largest window", "1B.."},
      {"proportional_increase", Type::number, "4",
       "Gain below the target delay, in packets a round trip for each 12us below", "0..1000"},
      {"fair_increase", Type::number, "5",
       "Packets a round trip, above the target delay but unmarked", "0..1000"},
      {"fast_increase", Type::number, "0.25",
       "Bytes per byte acknowledged, after a window without delay", "0..1000"},
      {"eta", Type::number, "0.15", "Packets added each round trip in any case", "0..1000"},
      {"gamma", Type::number, "0.8", "Gain of the decrease", "0..1000"},
      {"max_decrease", Type::number, "0.5", "The largest share lost in one decrease", "0..1"},
      {"delay_weight", Type::number, "0.0125", "Of a new sample in the average delay", "0..1"},
      {"quick_adapt", Type::flag, "true",
       "Whether heavy congestion drops the window to what arrives"},
  };
}

}  // namespace netweave
