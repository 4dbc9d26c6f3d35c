#pragma once

#include <functional>
#include <vector>

#include "net/fabric.hpp"

namespace netweave {

// A sample of every link. The samples of links that are not in `busy` are zero.
struct SampleRow {
  std::vector<LinkSample> links;
  std::vector<LinkId> busy;  // ascending

  void clear() {
    for (const LinkId link : busy) links[link] = {};
    busy.clear();
  }
};

// Reads the links' counters. It visits only the nodes that have done something, so an idle part of
// the fabric costs little.
class LinkSampler {
 public:
  LinkSampler(Fabric& fabric, const Kernel& kernel)
      : fabric_(fabric), kernel_(kernel), was_busy_(fabric.devices().size()) {}

  // Fills `row` with what has happened since the previous call.
  void sample(Time end, SampleRow& row);
  // The same for each busy link, in ascending order.
  void sample(Time end, const std::function<void(LinkId, const LinkSample&)>& take);

 private:
  Fabric& fabric_;
  const Kernel& kernel_;
  std::vector<bool> was_busy_;  // by node, in the last sample
  Time last_end_ = 0;
};

}  // namespace netweave
