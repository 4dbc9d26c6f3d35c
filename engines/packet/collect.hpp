#pragma once

#include <functional>

#include "core/results/run_records.hpp"
#include "engines/packet/world.hpp"

namespace netweave {

// Whether a workload's agent on a host may still send.
using IsAtWork = std::function<bool(HostId, std::uint32_t workload)>;

// Reads the nodes, links, flows and packet totals off a world whose run has ended.
void collect_records(const World& world, std::int64_t packets_on_links, RunRecords& results,
                     const IsAtWork& is_at_work);

}  // namespace netweave
