#include <bit>

#include "collectives/algorithm.hpp"

namespace netweave {
namespace {

// Parallel aggregated trees (Jeaugey, 2025). In an all-gather each rank's part spreads over a
// binomial tree, the far half first. All trees have one shape, so a transfer bundles the parts that
// are at the same place in theirs, as many as a step of the buffer holds: small calls take log2 N
// transfers and large ones N - 1. A reduce-scatter is the same backwards.
class PatPlan final : public Plan {
 public:
  static bool supports(Operation op) {
    return op == Operation::all_gather || op == Operation::reduce_scatter;
  }

  explicit PatPlan(const PlanRequest& request) : Plan(request) {
    protocol = Protocol::simple;
    channels = static_cast<int>(std::clamp<Bytes>(call.size / (32 * kKiB), 1, shape.channels));
    chunk = request.options.step_payload(protocol);
    const Bytes fill = (gathers() ? 32 : 16) * Bytes{channels};
    while (fill * chunk > call.size && chunk > 64 * kKiB) chunk /= 2;
    (shape.server_count() > 1 ? hops.network : hops.local) = log2_up(shape.ranks());
  }

  [[nodiscard]] Blocks blocks(Rank rank, Bytes largest) const override {
    Blocks all;
    for (int channel = 0; channel < channels; ++channel) {
      all.push_back({steps(rank, channel, largest, false)});
      all.push_back({steps(rank, channel, largest, true)});
    }
    return all;
  }

  // One bundle of each distance waits for one of the distance before, and the rest stream behind.
  [[nodiscard]] std::vector<Course> courses() const override {
    const Extent part = on_channel(0).part(0, shape.ranks());
    const Bytes piece = divide_up(part.bytes, part.chunks(chunk));
    const auto most_parts =
        static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(chunk / piece)));
    const Leg::Link link = link_of(shape.server_count() == 1);
    Course course;
    double bytes = 0;
    for (std::int64_t distance = 1; distance < shape.ranks(); distance *= 2) {
      const std::int64_t parts = divide_up(shape.ranks() - distance, 2 * distance);
      const Leg leg{.link = link,
                    .bytes = static_cast<double>(piece * std::min(parts, most_parts)),
                    .sharing = crowd_on(link)};
      course.legs.insert(course.legs.end(), {leg, leg.last_step(leg.bytes)});
      bytes += leg.bytes;
    }
    course.pieces = std::max(1.0, static_cast<double>(part.bytes) * (shape.ranks() - 1) / bytes);
    return {course};
  }

 private:
  // Joins the ranks `from` + i x `stride` past an owner, for all i, with those `distance` further.
  struct Bundle {
    std::int64_t distance;
    std::int64_t from;
    std::int64_t stride;
    std::int64_t needs = 0;  // how many bundles must have come in before it goes out
  };

  [[nodiscard]] bool gathers() const { return call.op == Operation::all_gather; }

  [[nodiscard]] std::vector<Bundle> bundles(std::int64_t most_parts) const {
    const std::int64_t ranks = shape.ranks();
    const auto span = static_cast<std::int64_t>(std::bit_ceil(shape.ranks()));
    const auto parts =
        static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(most_parts)));
    const std::int64_t period = std::max<std::int64_t>(span / parts, 1);
    std::vector<Bundle> all;
    for (std::int64_t distance = span / 2; distance > 0; distance /= 2) {
      const std::int64_t stride = std::max(period, 2 * distance);
      for (std::int64_t from = 0; from < stride && from + distance < ranks; from += 2 * distance)
        all.push_back({distance, from, stride});
    }
    if (!gathers()) std::ranges::reverse(all);
    // By distance past the owner: the last bundle that brought such data.
    std::vector<std::int64_t> brought_by(ranks);
    for (std::int64_t index = 0; index < std::ssize(all); ++index) {
      Bundle& bundle = all[index];
      for (std::int64_t near = bundle.from; near + bundle.distance < ranks; near += bundle.stride) {
        const std::int64_t far = near + bundle.distance;
        bundle.needs = std::max(bundle.needs, brought_by[gathers() ? near : far]);
        brought_by[gathers() ? far : near] = index + 1;
      }
    }
    return all;
  }

  [[nodiscard]] Steps steps(Rank rank, int channel, Bytes largest, bool sends) const {
    const std::int64_t ranks = shape.ranks();
    const Extent whole = on_channel(channel);
    const Extent longest = whole.part(0, ranks);
    if (longest.bytes == 0) co_return;
    const std::vector<Bundle> all = bundles(std::max<Bytes>(largest / longest.bytes, 1));
    // The end of a transfer that is nearer to the owner sends in an all-gather.
    const bool is_near = sends == gathers();
    for (std::int64_t loop = 0; loop < longest.chunks(largest); ++loop) {
      for (const Bundle& bundle : all) {
        if (sends && bundle.needs > 0)
          co_yield wait_for(2 * channel, (loop * std::ssize(all)) + bundle.needs);
        const std::int64_t other = rank + (is_near ? bundle.distance : -bundle.distance);
        Step step{.reduces = !sends && !gathers()};
        (sends ? step.to : step.from) =
            Peer{static_cast<Rank>(wrapped(other, ranks)), static_cast<std::uint32_t>(channel)};
        for (std::int64_t near = bundle.from; near + bundle.distance < ranks;
             near += bundle.stride) {
          const std::int64_t owner = rank - near - (is_near ? 0 : bundle.distance);
          step.data = whole.part(wrapped(owner, ranks), ranks).chunk(loop, largest);
          step.is_continued = near + bundle.stride + bundle.distance < ranks;
          step.marks = !step.is_continued;
          co_yield step;
        }
      }
    }
  }
};

const Registration<AlgorithmMaker> registration{
    {.category = kAlgorithmCategory,
     .kind = "pat",
     .help = "Parallel aggregated trees, under Simple: all_gather and reduce_scatter."},
    make_algorithm<PatPlan>};

}  // namespace
}  // namespace netweave
