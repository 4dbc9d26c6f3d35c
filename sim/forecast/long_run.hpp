#pragma once

#include <optional>

#include "sim/simulation.hpp"

namespace netweave {

// Returns about the seconds that one thread will take, if the simulation is a packet run of more
// than `least` seconds. It traces no route, and for a run that cannot be that long it does next to
// nothing. The simulation must not have run.
std::optional<double> seconds_of_long_run(const Simulation& simulation, double least);

}  // namespace netweave
