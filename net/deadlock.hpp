#pragma once

#include <string>
#include <vector>

#include "net/fabric.hpp"

namespace netweave {

// A cycle of switch queues, each blocked since before `since` and waiting for the next to drain,
// as lines for the user. Empty when there is none.
std::vector<std::string> find_deadlock(const Fabric& fabric, Time since);

}  // namespace netweave
