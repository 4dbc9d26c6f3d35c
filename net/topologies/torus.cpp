#include "net/topologies/grid.hpp"

namespace netweave {
namespace {

Blueprint make(const Settings& settings) { return draw_grid(settings, GridLine::ring); }

const Registration<TopologyMaker> registration{
    {.category = "topology",
     .kind = "torus",
     .help = "Routers on a grid, in a ring along each dimension.",
     .parameters = grid_keys()},
    make};

}  // namespace
}  // namespace netweave
