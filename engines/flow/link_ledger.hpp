#pragma once

#include <vector>

#include "engines/flow/fluid_fabric.hpp"

namespace netweave {

// Counts the bytes that the links carry. It counts whole bytes, and always from the start of the
// epoch, so its totals do not depend on how often they are read.
class LinkLedger {
 public:
  explicit LinkLedger(const FluidFabric& fabric);

  // Counts the transfer as having been sent so many times in this epoch.
  void count(Transfer& transfer, double times);
  // The same for Transfer::sent, but only when the totals are next read. The transfer must last.
  void count_later(Transfer& transfer);
  void catch_up();
  // Must be called before the fabric changes.
  void end_epoch();
  // Corrects a link's total by what packets showed.
  void adjust(LinkId link, Bytes bytes) { earlier_[link] += bytes; }

  // By link. It must have caught up.
  [[nodiscard]] std::vector<Bytes> totals() const;

 private:
  const FluidFabric& fabric_;
  std::vector<Bytes> by_pool_;  // in this epoch
  std::vector<Bytes> earlier_;  // by link
  std::vector<Transfer*> uncounted_;
};

}  // namespace netweave
