// Protective load balancing (Qureshi et al., SIGCOMM 2022), as the OCP Falcon specification uses
// it.
#include "transport/paths/path_selector.hpp"

namespace netweave {
namespace {

struct Parameters {
  Time congested_rtt;
  double congested_share;
  std::int64_t rounds;
};

class Repath final : public PathSelector {
 public:
  Repath(const Parameters& parameters, Random random) : parameters_(parameters), random_(random) {
    move();
  }

  Entropy next(Time /*now*/) override { return entropy_; }

  void on_feedback(const PathFeedback& feedback) override {
    using enum PathFeedback::Outcome;
    if (feedback.entropy != entropy_ || feedback.outcome == probe_answered) return;
    if (feedback.outcome == timed_out) {
      move();
      return;
    }
    ++reports_;
    congested_ +=
        static_cast<int>(feedback.outcome != good || feedback.rtt > parameters_.congested_rtt);
    // A round ends when a packet sent after its start is answered.
    if (feedback.rtt == kNever || feedback.now - feedback.rtt < round_start_) return;
    const bool was_congested = congested_ >= parameters_.congested_share * reports_;
    congested_rounds_ = was_congested ? congested_rounds_ + 1 : 0;
    round_start_ = feedback.now;
    reports_ = congested_ = 0;
    if (congested_rounds_ >= parameters_.rounds) move();
  }

 private:
  void move() {
    entropy_ = static_cast<Entropy>(random_.bits());
    reports_ = congested_ = congested_rounds_ = 0;
  }

  const Parameters& parameters_;
  Random random_;
  Entropy entropy_ = 0;
  Time round_start_ = 0;
  int reports_ = 0;
  int congested_ = 0;
  int congested_rounds_ = 0;
};

PathScheme make(const Settings& settings, const TransportFacts& facts) {
  return {.create = selector_factory<Repath>(
              Parameters{settings.time_or("congested_rtt", 2 * facts.round_trip),
                         settings.number("congested_share"), settings.integer("rounds")}),
          .moves = true};
}

const Registration<PathMaker> registration{
    {.category = "paths",
     .kind = "repath",
     .help = "One path at a time, changed after a timeout or several congested round trips.",
     .parameters =
         {
             {"congested_rtt", Type::time, "auto",
              "An ACK that is marked or slower than this is congested; auto is twice the idle "
              "round trip"},
             {"congested_share", Type::number, "0.5",
              "Of the ACKs, that makes a round trip congested", "0..1"},
             {"rounds", Type::integer, "5", "Congested round trips in a row before it moves",
              "1..1000000"},
         }},
    make};

}  // namespace
}  // namespace netweave
