// Zhu et al., "Congestion Control for Large-Scale RDMA Deployments", SIGCOMM 2015. A CNP cuts the
// rate at once; a timer and a byte counter raise it.
#include "net/links/flow_control.hpp"
#include "transport/cc/notifications.hpp"
#include "transport/cc/rate_control.hpp"

namespace netweave {
namespace {

struct Parameters {
  double gain;
  Time alpha_interval;
  Time increase_interval;
  Bytes increase_bytes;
  std::int64_t fast_recovery_steps;
  double additive_increase;
  double hyper_increase;
  RateBounds bounds;
  NotificationSources sources;
};

class PaperDcqcn final : public RateControl {
 public:
  PaperDcqcn(const Parameters& parameters, const ConnectionFacts& connection)
      : RateControl(parameters.bounds, connection), parameters_(parameters), target_(line_rate()) {}

  void on_send(Time now, Bytes bytes) override {
    catch_up(now);
    if (next_increase_ == kForever) return;
    for (counted_ += bytes; counted_ >= parameters_.increase_bytes;
         counted_ -= parameters_.increase_bytes) {
      increase(byte_steps_);
    }
  }

  void on_wait(Time now) override { catch_up(now); }

  void on_ack(const Ack& ack) override {
    if (ack.is_marked && parameters_.sources.acks) {
      on_notification(ack.now);
    } else {
      catch_up(ack.now);
    }
  }

  void on_loss(const Loss& loss) override {
    if (parameters_.sources.losses && loss.now != last_cut_) on_notification(loss.now);
  }

  void on_notification(Time now) override {
    catch_up(now);
    if (last_cut_ != kNever)
      alpha_ *= power(1 - parameters_.gain, (now - last_cut_) / parameters_.alpha_interval);
    target_ = rate;
    set_rate(rate * (1 - (alpha_ / 2)));
    alpha_ += parameters_.gain * (1 - alpha_);
    last_cut_ = now;
    next_increase_ = now + parameters_.increase_interval;
    timer_steps_ = byte_steps_ = counted_ = 0;
  }

  [[nodiscard]] double alpha(Time now) const override {
    if (last_cut_ == kNever) return alpha_;
    return alpha_ * power(1 - parameters_.gain, (now - last_cut_) / parameters_.alpha_interval);
  }

 private:
  void catch_up(Time now) {
    while (next_increase_ <= now) {
      increase(timer_steps_);
      next_increase_ =
          rate == line_rate() ? kForever : next_increase_ + parameters_.increase_interval;
    }
  }

  void increase(std::int64_t& steps) {
    const std::int64_t limit = parameters_.fast_recovery_steps;
    if (const std::int64_t both = std::min(timer_steps_, byte_steps_); both >= limit) {
      target_ += static_cast<double>(both - limit + 1) * parameters_.hyper_increase;
    } else if (std::max(timer_steps_, byte_steps_) >= limit) {
      target_ += parameters_.additive_increase;
    }
    target_ = std::min(target_, line_rate());
    set_rate((rate + target_) / 2);
    ++steps;
  }

  const Parameters& parameters_;
  double target_;
  double alpha_ = 1;  // as of the last cut
  Time last_cut_ = kNever;
  Time next_increase_ = kForever;
  Bytes counted_ = 0;
  std::int64_t timer_steps_ = 0;
  std::int64_t byte_steps_ = 0;
};

CongestionScheme make(const Settings& settings, const TransportFacts& facts) {
  RateWindow::report_unused_base_rtt(settings);
  constexpr Time kTimer = 55 * kMicrosecond;
  CongestionScheme scheme;
  const Time interval = scaled_time(settings, "increase_interval", kTimer, facts);
  scheme.rate_timer = interval;
  scheme.create = control_factory<PaperDcqcn>(Parameters{
      .gain = settings.number("g"),
      .alpha_interval = scaled_time(settings, "alpha_interval", kTimer, facts),
      .increase_interval = interval,
      // The paper's 10 MB are 2 ms at its 40 Gb/s.
      .increase_bytes = settings.size_or(
          "increase_bytes", std::max<Bytes>(1, bytes_in(interval, facts.slowest_link) * 400 / 11)),
      .fast_recovery_steps = settings.integer("fast_recovery_steps"),
      .additive_increase = scaled_rate(settings, "additive_increase", 100 * kMbps, facts),
      .hyper_increase = scaled_rate(settings, "hyper_increase", 500 * kMbps, facts),
      .bounds = RateBounds(settings, facts),
      .sources = NotificationSources::read(
          settings, scaled_to_round_trip(50 * kMicrosecond, facts.round_trip), scheme)});
  return scheme;
}

const Registration<CongestionMaker> registration{
    {.category = "cc",
     .kind = "dcqcn_paper",
     .help = "DCQCN as published in 2015, with its byte counter and a CNP at most every 50us.",
     .parameters = NotificationSources::with_keys(RateWindow::with_keys(
         "none",
         {
             {"g", Type::number, "0.00390625", "Weight of a CNP in alpha", "0..1"},
             {"alpha_interval", Type::time, "auto",
              "Alpha decays after each such time without a CNP; auto is 55us", "1ns.."},
             {"increase_interval", Type::time, "auto", "The increase timer; auto is 55us",
              "100ns.."},
             {"increase_bytes", Type::size, "auto", "The byte counter; auto is 10MB per 40Gbps",
              "1KB.."},
             {"fast_recovery_steps", Type::integer, "5",
              "Increases that only close in on the target rate", "0..1000"},
             {"additive_increase", Type::rate, "auto", "Auto is 40Mbps per 40Gbps", "1Kbps.."},
             {"hyper_increase", Type::rate, "auto",
              "Once timer and counter have both passed fast recovery; auto is 200Mbps per 40Gbps",
              "1Kbps.."},
             kMinRateKey,
         }))},
    make};

}  // namespace
}  // namespace netweave
