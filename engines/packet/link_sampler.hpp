#pragma once

#include <vector>

#include "core/results/link_samples.hpp"
#include "net/fabric.hpp"

namespace netweave {

// Reads the links' counters. It visits only the nodes that have done something, so an idle part of
// the fabric costs little.
class LinkSampler {
 public:
  LinkSampler(Fabric& fabric, const Kernel& kernel)
      : fabric_(fabric), kernel_(kernel), was_busy_(fabric.devices().size()) {}

  // Returns what has happened since the previous call.
  LinkSamples sample(Time end);

 private:
  Fabric& fabric_;
  const Kernel& kernel_;
  std::vector<bool> was_busy_;  // by node, in the last sample
  Time last_end_ = 0;
};

}  // namespace netweave
