#pragma once

#include <span>

#include "core/results/run_records.hpp"
#include "engines/packet/world.hpp"

namespace netweave {

// A flow's row among the results, and its queue pairs.
struct FlowQueuePairs {
  std::size_t row;
  std::span<const Connection> queue_pairs;
};

// Gives each of these flows its ideal time, over the routes that were open to it. `results` must
// already hold the links and `sim_time`.
void set_ideal_times(const World& world, std::span<const FlowQueuePairs> flows,
                     RunRecords& results);

}  // namespace netweave
