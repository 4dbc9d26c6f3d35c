#include "collectives/algorithms/pairs.hpp"

namespace netweave {
namespace {

// In round d a rank sends to the rank d ahead and receives from the one d behind. It starts a round
// once the last one's data is in, so on an even fabric each receiver has one sender at a time.
class PairwisePlan final : public PairsPlan {
 public:
  static bool supports(Operation op) {
    return op == Operation::all_to_all || op == Operation::all_to_all_v;
  }

  explicit PairwisePlan(const PlanRequest& request) : PairsPlan(request) {
    chunk = std::min(128 * kKiB, request.options.step_payload(protocol));
    slots = kBufferSteps * shape.channels;
    hops = {shape.most_local - 1, shape.ranks() - shape.most_local};
  }

  // All of the group's threads serve its one channel.
  [[nodiscard]] Blocks blocks(Rank rank, Bytes largest) const override {
    Blocks all;
    for (const bool sends : {false, true})
      all.push_back({steps(rank, sends, largest), static_cast<double>(shape.channels)});
    return all;
  }

  [[nodiscard]] std::vector<Course> courses() const override {
    Course rounds;
    for (const bool is_local : {true, false}) {
      const Leg leg{.link = link_of(is_local),
                    .hops = static_cast<double>(is_local ? hops.local : hops.network),
                    .bytes = static_cast<double>(call.size) / shape.ranks(),
                    .sharing = crowd_on(link_of(is_local)),
                    .threads = static_cast<double>(shape.channels)};
      Leg last = leg.last_step(static_cast<double>(chunk));
      last.hops = leg.hops;
      rounds.legs.insert(rounds.legs.end(), {leg, last});
    }
    return {rounds};
  }

 private:
  [[nodiscard]] Steps steps(Rank rank, bool sends, Bytes largest) const {
    const std::vector<Rank> others = partners(rank, sends);
    for (std::int64_t round = 0; round < std::ssize(others); ++round) {
      if (sends) co_yield wait_for(0, round);
      Step step = transfer(rank, others[round], sends, 0);
      const Extent whole{0, between(step.origin, step.target)};
      for (std::int64_t index = 0; index < whole.chunks(largest); ++index) {
        step.data = whole.chunk(index, largest);
        co_yield step;
      }
      co_yield mark();
    }
  }
};

const Registration<AlgorithmMaker> registration{
    {.category = kAlgorithmCategory,
     .kind = "pairwise",
     .help = "all_to_all in N-1 rounds, each with one send and one receive a rank."},
    make_algorithm<PairwisePlan>};

}  // namespace
}  // namespace netweave
