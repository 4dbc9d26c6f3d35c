#pragma once

#include <new>
#include <span>

#include "core/ids.hpp"
#include "core/kernel/block_pool.hpp"
#include "core/units.hpp"

namespace netweave {

// In-band telemetry: what a switch port saw as a packet left it.
struct HopRecord {
  Time time;
  Bytes tx_bytes;     // sent by the port before this packet
  Bytes queue_bytes;  // left behind it
  Rate rate;
  LinkId link;
};

// One thread's access to the records that travel beside packets. Whoever holds the packet owns
// them, and gives them back when it ends there.
class HopRecords {
 public:
  HopRecords(BlockPool& pool, std::size_t most_switches)
      : cache_(pool), most_switches_(most_switches) {}

  static std::size_t block_bytes(std::size_t most_switches) {
    return (most_switches + 1) * sizeof(HopRecord);
  }

  BlockPool::Handle take() {
    const BlockPool::Handle handle = cache_.take();
    new (cache_.at(handle)) HopRecord[most_switches_];
    return handle;
  }
  void give(BlockPool::Handle handle) { cache_.give(handle); }
  [[nodiscard]] std::span<HopRecord> at(BlockPool::Handle handle) const {
    return {std::launder(reinterpret_cast<HopRecord*>(cache_.at(handle))), most_switches_};
  }

 private:
  BlockPool::Cache cache_;
  std::size_t most_switches_;
};

}  // namespace netweave
