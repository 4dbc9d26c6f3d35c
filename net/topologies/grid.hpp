#pragma once

#include "net/topologies/blueprint.hpp"

namespace netweave {

// What the torus and HyperX share: their keys, and drawing routers on a grid.
enum class GridLine : std::uint8_t { ring, all_joined };

std::vector<Parameter> grid_keys();
Blueprint draw_grid(const Settings& settings, GridLine line);

}  // namespace netweave
