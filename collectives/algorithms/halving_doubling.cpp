#include <bit>
#include <numeric>

#include "collectives/algorithms/passes.hpp"

namespace netweave {
namespace {

struct HalfExchange {
  Peer peer;
  Extent out = {};
  Extent in = {};
  bool reduces = false;
};

// Ranks beyond a power of two are folded in: each of the first few odd positions hands its data to
// the one before it, which stands for both, and gets the result from it (Rabenseifner and Träff).
std::vector<HalfExchange> exchanges_of(const Pass& pass) {
  const auto active = static_cast<std::int64_t>(std::bit_floor(pass.ranks.size()));
  const std::int64_t folded = pass.size() - active;
  const auto position_of = [&](std::int64_t index) { return index + std::min(index, folded); };
  const auto owned_by = [&](std::int64_t first, std::int64_t count) {
    return pass.data.parts(position_of(first), position_of(first + count) - position_of(first),
                           pass.size());
  };
  const bool reduces = pass.op != Operation::all_gather;
  const bool gathers = pass.op != Operation::reduce_scatter;
  const bool is_paired = pass.position < 2 * folded;
  const Extent odd_part = pass.data.part(pass.position | 1, pass.size());
  const Extent handed = reduces ? pass.data : odd_part;
  const Extent returned = gathers ? pass.data : odd_part;
  const Peer partner = pass.at(pass.position ^ 1);
  if (is_paired && pass.position % 2 == 1)
    return {{.peer = partner, .out = handed}, {.peer = partner, .in = returned}};

  std::vector<HalfExchange> all;
  const std::int64_t own = is_paired ? pass.position / 2 : pass.position - folded;
  const auto half_of = [&](std::int64_t index, std::int64_t span) {
    return owned_by(index & -span, span);
  };
  if (is_paired) all.push_back({.peer = partner, .in = handed, .reduces = reduces});
  for (std::int64_t span = active / 2; reduces && span > 0; span /= 2)
    all.push_back(
        {pass.at(position_of(own ^ span)), half_of(own ^ span, span), half_of(own, span), true});
  for (std::int64_t span = 1; gathers && span < active; span *= 2)
    all.push_back(
        {pass.at(position_of(own ^ span)), half_of(own, span), half_of(own ^ span, span)});
  if (is_paired) all.push_back({.peer = partner, .out = returned});
  return all;
}

class HalvingDoublingPlan final : public Plan {
 public:
  static bool supports(Operation op) { return has_pass(op); }

  explicit HalvingDoublingPlan(const PlanRequest& request) : Plan(request), ranks_(shape.ranks()) {
    std::iota(ranks_.begin(), ranks_.end(), Rank{0});
    channels = channels_for(request);
    chunk = request.options.step_payload(protocol);
    const std::int64_t laps = call.op == Operation::all_reduce ? 2 : 1;
    const std::int64_t rounds =
        (laps * (std::bit_width(shape.ranks()) - 1)) + (std::has_single_bit(shape.ranks()) ? 0 : 2);
    hops.local = shape.server_count() == 1
                     ? rounds
                     : laps * std::countr_zero(static_cast<Rank>(shape.fewest_local));
    hops.network = rounds - hops.local;
  }

  [[nodiscard]] Blocks blocks(Rank rank, Bytes largest) const override {
    Blocks all;
    for (int channel = 0; channel < channels; ++channel) {
      all.push_back({halving_doubling_pass({ranks_, rank, call.op, on_channel(channel),
                                            static_cast<std::uint32_t>(channel), largest}),
                     kHalvingDoublingThreads});
    }
    return all;
  }

  [[nodiscard]] std::vector<Course> courses() const override {
    return {{halving_doubling_legs({ranks_, 0, call.op, on_channel(0), 0, chunk}, *this)}};
  }

 private:
  std::vector<Rank> ranks_;
};

const Registration<AlgorithmMaker> registration{
    {.category = kAlgorithmCategory,
     .kind = "halving_doubling",
     .help = "Recursive halving, then doubling, in log2 N rounds each: all_reduce, all_gather and "
             "reduce_scatter."},
    make_algorithm<HalvingDoublingPlan>};

}  // namespace

std::vector<Leg> halving_doubling_legs(const Pass& pass, const Plan& plan) {
  std::vector<Leg> legs;
  for (const HalfExchange& exchange : exchanges_of(pass)) {
    const Leg::Link link =
        link_of(plan.shape.share_a_server(pass.ranks[pass.position], exchange.peer.rank));
    const Leg leg{.link = link,
                  .bytes = static_cast<double>(std::max(exchange.out.bytes, exchange.in.bytes)),
                  .sharing = plan.crowd_on(link),
                  .threads = kHalvingDoublingThreads,
                  .reducing = exchange.reduces ? 0.5 : 0,
                  .is_exchange = exchange.out.bytes > 0 && exchange.in.bytes > 0};
    legs.push_back(leg);
    if (!leg.is_exchange) legs.push_back(leg.last_step(static_cast<double>(pass.largest)));
  }
  return legs;
}

Steps halving_doubling_pass(Pass pass) {
  // Both ends send before they receive, but by less than a pipe holds.
  constexpr std::int64_t kLead = kBufferSteps / 2;
  const std::vector<HalfExchange> exchanges = exchanges_of(pass);
  Step step;
  for (const HalfExchange& exchange : exchanges) {
    const std::int64_t sends = exchange.out.chunks(pass.largest);
    const std::int64_t receives = exchange.in.chunks(pass.largest);
    for (std::int64_t index = 0; index < std::max(sends, receives + kLead); ++index) {
      if (index < sends) {
        step = {.to = exchange.peer, .data = exchange.out.chunk(index, pass.largest)};
        co_yield step;
      }
      if (index >= kLead && index - kLead < receives) {
        step = {.from = exchange.peer,
                .data = exchange.in.chunk(index - kLead, pass.largest),
                .reduces = exchange.reduces};
        co_yield step;
      }
    }
  }
}

}  // namespace netweave
