#pragma once

#include "engines/flow/call_group.hpp"

namespace netweave {

// Writes what a group's calls have sent into the rows of its connections, as their packets would
// have. A call that is still under way counts as far as it has come.
void write_connection_rows(const CallGroup& group, const FluidNetwork& network,
                           ConnectionTable& table);

}  // namespace netweave
