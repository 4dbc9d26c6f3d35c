#pragma once

#include <string>
#include <vector>

#include "core/results/run_records.hpp"
#include "engines/packet/world.hpp"

namespace netweave {

// What only a whole tree knows of its sources' rows in the flow table.
class TreeOutcomes {
 public:
  // What every destination has.
  struct Delivery {
    Bytes bytes = kForever;
    std::uint32_t messages = kNoId;
    Time time = kNever;
  };

  // `world` must outlive it.
  explicit TreeOutcomes(const World& world);

  void complete(const Connection& source, FlowRow& row) const;

 private:
  const TreeTable& table_;
  std::vector<Delivery> deliveries_;  // by tree, as is the next
  std::vector<bool> is_broken_;
};

// A line for each unfinished tree: where it lost a packet, or which source the others wait for.
std::vector<std::string> diagnose_trees(const World& world);

}  // namespace netweave
