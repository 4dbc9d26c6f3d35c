#pragma once

#include "net/circuits/circuit_model.hpp"
#include "net/circuits/circuit_table.hpp"
#include "net/topologies/blueprint.hpp"

namespace netweave {

inline constexpr std::int64_t kMostBlocks = 512;

// The optical ports of a topology's blocks.
struct OpticalCore {
  CircuitSite site;  // without its dark time and phases
  // By node. A host's is its router's, and other nodes of a server need none.
  std::vector<std::uint32_t> block_of = {};
  // The switches that have this optical port of a block, one for each fibre of its circuit. A
  // cube's ports are its faces: the lower and then the upper one of each dimension.
  std::function<std::vector<NodeId>(std::uint32_t block, std::uint32_t port)> switches_at = {};
};

// The key `circuits`, whose fallback names the topology's usual model.
Parameter circuits_key(std::string_view fallback);

// Has the plan's circuits chosen and drawn once the traffic can be asked for. What the circuits'
// links leave out is as in `base`.
void add_optical_core(Blueprint& plan, const Settings& topology, OpticalCore core,
                      const LinkSpec& base);

}  // namespace netweave
