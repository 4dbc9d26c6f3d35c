#pragma once

#include "core/results/run_records.hpp"
#include "engines/packet/world.hpp"

namespace netweave {

class Reuse;

// Reads the nodes, links, flows and packet totals off a world whose run has ended. `reuse` may be
// null.
void collect_records(const World& world, const Reuse* reuse, std::int64_t packets_on_links,
                     RunRecords& results);

}  // namespace netweave
