#pragma once

#include "core/io/text_file.hpp"
#include "net/topologies/blueprint.hpp"

namespace netweave {

// The factory of the category "topology_format". `topology` takes its warnings.
using TopologyReader = Blueprint (*)(const Settings& format, const Settings& topology,
                                     const TextFile& file);

}  // namespace netweave
