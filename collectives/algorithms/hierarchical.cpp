#include "collectives/algorithms/passes.hpp"

namespace netweave {
namespace {

enum class Dimension : std::uint8_t { ring, halving_doubling };

// Reduce-scatter in each server, all-reduce along each rail, all-gather in each server. The buffer
// goes through these phases in segments, so that they overlap. Where servers differ in size, the
// ranks beyond the smallest's hand their data to a neighbour first, and get the result from it.
template <Dimension Kind>
class HierarchicalPlan final : public Plan {
 public:
  static bool supports(Operation op) { return op == Operation::all_reduce; }

  explicit HierarchicalPlan(const PlanRequest& request) : Plan(request), rails_(width()) {
    channels = channels_for(request);
    chunk = request.options.step_payload(protocol);
    for (const std::vector<Rank>& server : shape.servers) {
      for (std::int64_t rail = 0; rail < width(); ++rail) rails_[rail].push_back(server[rail]);
    }
    const auto rounds = [](std::int64_t count) -> std::int64_t {
      return Kind == Dimension::ring ? count - 1 : log2_up(count);
    };
    hops = {2 * (rounds(width()) + (shape.most_local > width() ? 1 : 0)),
            2 * rounds(shape.server_count())};
  }

  [[nodiscard]] Blocks blocks(Rank rank, Bytes largest) const override {
    constexpr double kThreads = Kind == Dimension::ring ? 1 : kHalvingDoublingThreads;
    Blocks all;
    for (int channel = 0; channel < channels; ++channel) {
      for (const Phase phase : {kReduce, kAcross, kGather})
        all.push_back({steps({rank, channel, phase, largest}), kThreads});
    }
    return all;
  }

  // A segment goes through all phases. The others follow at the pace of the busiest link, or of the
  // slowest phase, which takes one segment at a time.
  [[nodiscard]] std::vector<Course> courses() const override {
    const Extent whole = on_channel(0);
    const std::int64_t count = whole.chunks(chunk * width() * shape.server_count());
    const auto segments = static_cast<double>(count);
    std::vector<Course> all(1 + kPhases);
    all.front().pieces = segments;
    for (const Phase phase : {kReduce, kAcross, kGather}) {
      for (Leg leg : legs_of(phase, whole.part(0, count), segments)) {
        for (std::size_t course = 0; course < all.size(); ++course) {
          leg.laps = course == phase + 1U ? segments : 1;
          all[course].legs.push_back(leg);
        }
      }
    }
    return all;
  }

 private:
  enum Phase : std::uint8_t { kReduce, kAcross, kGather, kPhases };
  struct Work {
    Rank rank;
    int channel;
    Phase phase;
    Bytes largest;

    // Also the number of its block.
    [[nodiscard]] std::uint32_t pipe_index() const { return (channel * kPhases) + phase; }
  };

  [[nodiscard]] std::int64_t width() const { return shape.fewest_local; }

  [[nodiscard]] Pass pass_of(const Work& work, Extent segment) const {
    const GroupShape::Place place = shape.places[work.rank];
    Pass pass{std::span(shape.server_of(work.rank)).first(width()),
              place.local,
              work.phase == kReduce ? Operation::reduce_scatter : Operation::all_gather,
              segment,
              work.pipe_index(),
              work.largest};
    if (work.phase == kAcross) {
      pass = {rails_[place.local],   place.server,
              Operation::all_reduce, segment.part(place.local, width()),
              work.pipe_index(),     work.largest};
    }
    return pass;
  }

  [[nodiscard]] std::vector<Leg> legs_of(Phase phase, Extent segment, double segments) const {
    const Pass pass = pass_of({0, 0, phase, chunk}, segment);
    std::vector<Leg> legs = Kind == Dimension::ring ? ring_legs(pass, *this, segments)
                                                    : halving_doubling_legs(pass, *this);
    if (phase == kAcross || shape.most_local == width()) return legs;
    const std::int64_t extras = (shape.most_local - 1) / width();
    const Leg folding{.link = Leg::Link::local,
                      .bytes = static_cast<double>(segment.bytes),
                      .sharing = static_cast<double>(channels * extras)};
    legs.insert(legs.end(), {folding, folding.last_step(static_cast<double>(chunk))});
    return legs;
  }

  [[nodiscard]] Steps fold(Work work, Extent segment) const {
    const std::vector<Rank>& server = shape.server_of(work.rank);
    const std::int64_t local = shape.places[work.rank].local;
    const bool is_extra = local >= width();
    for (std::int64_t other = local % width(); other < std::ssize(server); other += width()) {
      if (is_extra == (other >= width())) continue;
      const Peer peer{server[other], work.pipe_index()};
      Step step{.reduces = work.phase == kReduce && !is_extra};
      (is_extra == (work.phase == kReduce) ? step.to : step.from) = peer;
      for (std::int64_t index = 0; index < segment.chunks(work.largest); ++index) {
        step.data = segment.chunk(index, work.largest);
        co_yield step;
      }
    }
  }

  [[nodiscard]] Steps steps(Work work) const {
    const Extent whole = on_channel(work.channel);
    const Bytes size =
        work.largest == kWhole ? kWhole : work.largest * width() * shape.server_count();
    const bool is_extra = shape.places[work.rank].local >= width();
    for (std::int64_t index = 0; index < whole.chunks(size); ++index) {
      const Extent segment = whole.chunk(index, size);
      if (work.phase != kReduce) co_yield wait_for(work.pipe_index() - 1, index + 1);
      std::vector<Steps> parts;
      if (work.phase == kReduce) parts.push_back(fold(work, segment));
      if (!is_extra) {
        const Pass pass = pass_of(work, segment);
        parts.push_back(Kind == Dimension::ring ? ring_pass(pass, false, 1)
                                                : halving_doubling_pass(pass));
      }
      if (work.phase == kGather) parts.push_back(fold(work, segment));
      for (Steps& part : parts) {
        while (const Step* step = part.next()) co_yield *step;
      }
      co_yield mark();
    }
  }

  std::vector<std::vector<Rank>> rails_;
};

const Registration<AlgorithmMaker> rings{
    {.category = kAlgorithmCategory,
     .kind = "hierarchical_ring",
     .help = "all_reduce in two dimensions: rings inside the servers, and one along each rail."},
    make_algorithm<HierarchicalPlan<Dimension::ring>>};

const Registration<AlgorithmMaker> halvings{
    {.category = kAlgorithmCategory,
     .kind = "hierarchical_halving_doubling",
     .help = "all_reduce in two dimensions, with halving and doubling in each."},
    make_algorithm<HierarchicalPlan<Dimension::halving_doubling>>};

}  // namespace
}  // namespace netweave
