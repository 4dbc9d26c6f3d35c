#pragma once

#include <memory>

#include "core/engine.hpp"
#include "engines/cluster.hpp"

namespace netweave {

// A network that costs nothing: a message arrives as it is sent, and a collective ends when its
// last rank calls. It reports no flows and no links. `cluster` must outlive it.
std::unique_ptr<Engine> make_ideal_engine(Cluster& cluster);

}  // namespace netweave
