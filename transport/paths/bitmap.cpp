#include "transport/paths/bitmap.hpp"

namespace netweave {
namespace {

PathScheme make(const Settings& settings, const TransportFacts& /*facts*/) {
  const std::uint32_t entropies = read_entropies(settings);
  return spraying(selector_factory<BitmapPaths>(entropies), entropies);
}

const Registration<PathMaker> registration{
    {.category = "paths",
     .kind = "bitmap",
     .help = "Sprays, but skips an entropy value for a while after a mark, trim or loss.",
     .parameters = {kEntropiesKey}},
    make};

}  // namespace
}  // namespace netweave
