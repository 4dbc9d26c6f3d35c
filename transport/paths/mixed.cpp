#include "core/ring.hpp"
#include "transport/paths/bitmap.hpp"

namespace netweave {
namespace {

class MixedPaths final : public BitmapPaths {
 public:
  using BitmapPaths::BitmapPaths;

  Entropy next(Time now) override {
    if (good_.empty()) return BitmapPaths::next(now);
    const Entropy entropy = good_.front();
    good_.pop();
    return entropy;
  }

  void on_feedback(const PathFeedback& feedback) override {
    BitmapPaths::on_feedback(feedback);
    if (feedback.outcome == PathFeedback::Outcome::good) good_.push(feedback.entropy);
  }

 private:
  Ring<Entropy> good_;
};

PathScheme make(const Settings& settings, const TransportFacts& /*facts*/) {
  const std::uint32_t entropies = read_entropies(settings);
  return spraying(selector_factory<MixedPaths>(entropies), entropies);
}

const Registration<PathMaker> registration{
    {.category = "paths",
     .kind = "mixed",
     .help =
         "uet-htsim's default: reuses an entropy value that came back unmarked, else the bitmap.",
     .parameters = {kEntropiesKey}},
    make};

}  // namespace
}  // namespace netweave
