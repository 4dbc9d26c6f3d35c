#include "transport/paths/entropy_walk.hpp"

namespace netweave {
namespace {

class Spray final : public PathSelector {
 public:
  Spray(std::uint32_t entropies, Random random) : walk_(entropies, random) {}
  Entropy next(Time /*now*/) override { return walk_.next(); }

 private:
  EntropyWalk walk_;
};

PathScheme make(const Settings& settings, const TransportFacts& /*facts*/) {
  const std::uint32_t entropies = read_entropies(settings);
  return spraying(selector_factory<Spray>(entropies), entropies);
}

const Registration<PathMaker> registration{
    {.category = "paths",
     .kind = "spray",
     .help = "Oblivious spraying: each packet takes the next entropy value.",
     .parameters = {kEntropiesKey}},
    make};

}  // namespace
}  // namespace netweave
