// Ahn, Binkert, Davis, McLaren and Schreiber, "HyperX: Topology, Routing, and Packaging of
// Efficient Large-Scale Networks", SC 2009.
#include "net/topologies/grid.hpp"

namespace netweave {
namespace {

Blueprint make(const Settings& settings) { return draw_grid(settings, GridLine::all_joined); }

const Registration<TopologyMaker> registration{
    {.category = "topology",
     .kind = "hyperx",
     .help = "Routers on a grid, each joined to all that differ from it in one coordinate.",
     .parameters = grid_keys()},
    make};

}  // namespace
}  // namespace netweave
