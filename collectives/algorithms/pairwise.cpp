#include <numeric>

#include "collectives/algorithm.hpp"

namespace netweave {
namespace {

// In step d a rank sends to the rank d ahead and receives from the one d behind. It starts a step
// once the last one's data is in, so on an even fabric each receiver has one sender at a time.
class PairwiseSchedule final : public Schedule {
 public:
  explicit PairwiseSchedule(const ScheduleRequest& request)
      : request_(request), chunks_(request.chunks_per_piece()) {}

  [[nodiscard]] std::int64_t sends() const override { return (request_.ranks - 1) * chunks_; }
  [[nodiscard]] std::int64_t receives() const override { return sends(); }

  [[nodiscard]] Transfer send(std::int64_t index) const override {
    const std::int64_t steps_done = index / chunks_;
    const Rank to = ahead(steps_done + 1);
    return {.to = to,
            .data = request_.piece(to).part(index % chunks_, chunks_),
            .needs = steps_done * chunks_};
  }

  [[nodiscard]] Rank source(std::int64_t receive) const override {
    return ahead(request_.ranks - 1 - (receive / chunks_));
  }

  [[nodiscard]] std::vector<Rank> destinations() const override {
    std::vector<Rank> others(request_.ranks);
    std::iota(others.begin(), others.end(), Rank{0});
    others.erase(others.begin() + request_.rank);
    return others;
  }

  [[nodiscard]] Bytes bytes_sent() const override {
    return request_.call.size - request_.piece(request_.rank).bytes;
  }

 private:
  [[nodiscard]] Rank ahead(std::int64_t distance) const {
    return static_cast<Rank>((request_.rank + distance) % request_.ranks);
  }

  ScheduleRequest request_;
  std::int64_t chunks_;
};

class Pairwise final : public Algorithm {
 public:
  [[nodiscard]] bool supports(Operation op) const override { return op == Operation::all_to_all; }
  [[nodiscard]] std::unique_ptr<Schedule> schedule(const ScheduleRequest& request) const override {
    return std::make_unique<PairwiseSchedule>(request);
  }
};

std::unique_ptr<Algorithm> make(const Settings& /*settings*/) {
  return std::make_unique<Pairwise>();
}

const Registration<AlgorithmMaker> registration{
    {.category = kAlgorithmCategory,
     .kind = "pairwise",
     .help = "all_to_all in N-1 steps, each with one send and one receive a rank."},
    make};

}  // namespace
}  // namespace netweave
