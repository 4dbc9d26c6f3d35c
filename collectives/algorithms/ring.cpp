#include "collectives/algorithm.hpp"

namespace netweave {
namespace {

// In each step a rank passes one piece to the next rank. A piece goes in chunks, and a chunk moves
// on as soon as it has arrived, so steps overlap and the link stays full.
class RingSchedule final : public Schedule {
 public:
  explicit RingSchedule(const ScheduleRequest& request)
      : request_(request), ranks_(request.ranks), chunks_(request.chunks_per_piece()) {}

  [[nodiscard]] std::int64_t sends() const override { return laps() * (ranks_ - 1) * chunks_; }
  [[nodiscard]] std::int64_t receives() const override { return sends(); }

  [[nodiscard]] Transfer send(std::int64_t index) const override {
    const std::int64_t step = index / chunks_;
    return {.to = neighbour(1),
            .data = piece_in(step).part(index % chunks_, chunks_),
            .is_reduced = reduces() && step < ranks_ - 1,
            .needs = std::max<std::int64_t>(0, index - chunks_ + 1)};
  }

  [[nodiscard]] Rank source(std::int64_t /*receive*/) const override { return neighbour(-1); }
  [[nodiscard]] std::vector<Rank> destinations() const override { return {neighbour(1)}; }

  // Each lap carries all pieces but the one that it would come to next.
  [[nodiscard]] Bytes bytes_sent() const override {
    Bytes bytes = 0;
    for (std::int64_t lap = 1; lap <= laps(); ++lap) {
      bytes += request_.call.size - piece_in(lap * (ranks_ - 1)).bytes;
    }
    return bytes;
  }

 private:
  [[nodiscard]] bool reduces() const { return request_.call.op != Operation::all_gather; }
  [[nodiscard]] std::int64_t laps() const {
    return request_.call.op == Operation::all_reduce ? 2 : 1;
  }
  [[nodiscard]] Rank neighbour(std::int64_t distance) const {
    return static_cast<Rank>((request_.rank + distance + (2 * ranks_)) % ranks_);
  }
  // A reduction starts one rank on from the piece's owner, so that it ends at the owner.
  [[nodiscard]] Extent piece_in(std::int64_t step) const {
    return request_.piece(neighbour(-step - (reduces() ? 1 : 0)));
  }

  ScheduleRequest request_;
  std::int64_t ranks_;
  std::int64_t chunks_;
};

// The ring without its last link: the whole buffer streams from rank 0 through each in turn.
class ChainSchedule final : public Schedule {
 public:
  explicit ChainSchedule(const ScheduleRequest& request)
      : request_(request), chunks_(divide_up(request.call.size, request.chunk)) {}

  [[nodiscard]] std::int64_t sends() const override { return is_last() ? 0 : chunks_; }
  [[nodiscard]] std::int64_t receives() const override { return is_root() ? 0 : chunks_; }

  [[nodiscard]] Transfer send(std::int64_t index) const override {
    return {.to = request_.rank + 1,
            .data = Extent{0, request_.call.size}.part(index, chunks_),
            .needs = is_root() ? 0 : index + 1};
  }

  [[nodiscard]] Rank source(std::int64_t /*receive*/) const override { return request_.rank - 1; }
  [[nodiscard]] std::vector<Rank> destinations() const override {
    if (is_last()) return {};
    return {request_.rank + 1};
  }
  [[nodiscard]] Bytes bytes_sent() const override { return is_last() ? 0 : request_.call.size; }

 private:
  [[nodiscard]] bool is_root() const { return request_.rank == 0; }
  [[nodiscard]] bool is_last() const { return request_.rank + 1 == request_.ranks; }

  ScheduleRequest request_;
  std::int64_t chunks_;
};

class Ring final : public Algorithm {
 public:
  [[nodiscard]] bool supports(Operation op) const override { return op != Operation::all_to_all; }
  [[nodiscard]] std::unique_ptr<Schedule> schedule(const ScheduleRequest& request) const override {
    if (request.call.op == Operation::broadcast) return std::make_unique<ChainSchedule>(request);
    return std::make_unique<RingSchedule>(request);
  }
};

std::unique_ptr<Algorithm> make(const Settings& /*settings*/) { return std::make_unique<Ring>(); }

const Registration<AlgorithmMaker> registration{
    {.category = kAlgorithmCategory,
     .kind = "ring",
     .help =
         "One pipelined ring in rank order: all_reduce, all_gather, reduce_scatter, broadcast."},
    make};

}  // namespace
}  // namespace netweave
