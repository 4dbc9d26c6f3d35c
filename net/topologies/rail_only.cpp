// Wang et al., "Rail-only: A Low-Cost High-Performance Network for Training LLMs", 2024.
#include "net/topologies/rail_fabric.hpp"

namespace netweave {
namespace {

Blueprint make(const Settings& settings) { return draw_rails(settings, {.is_rail_only = true}); }

const Registration<TopologyMaker> registration{
    rail_model("rail_only",
               "A fabric for each rail and nothing between them: traffic changes rail inside the "
               "sender's server.",
               {}),
    make};

}  // namespace
}  // namespace netweave
