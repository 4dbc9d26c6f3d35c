#pragma once

#include <string>
#include <vector>

#include "core/results/run_records.hpp"
#include "engines/packet/world.hpp"

namespace netweave {

// Completes the flow rows of trees' sources, whose delivery and failure depend on the whole tree.
class TreeOutcomes {
 public:
  // What has reached all of a tree's destinations.
  struct Delivery {
    Bytes bytes = kForever;
    std::int64_t messages = kForever;
    Time time = kNever;
  };

  // `world` must outlive it.
  explicit TreeOutcomes(const World& world);

  void complete(const Connection& source, FlowRow& row) const;

 private:
  const TreeTable& table_;
  std::vector<Delivery> deliveries_;  // by tree
  std::vector<bool> is_broken_;
};

// A line for each unfinished tree: where it lost a packet, or which source the others wait for.
std::vector<std::string> diagnose_trees(const World& world);

}  // namespace netweave
