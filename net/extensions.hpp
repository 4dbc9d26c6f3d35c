#pragma once

#include <new>
#include <span>

#include "core/ids.hpp"
#include "core/kernel/block_pool.hpp"
#include "net/header.hpp"

namespace netweave {

// In-band telemetry: what a switch port saw as a packet left it.
struct HopRecord {
  Time time;
  Bytes tx_bytes;     // sent by the port before this packet
  Bytes queue_bytes;  // left behind it
  Rate rate;
  LinkId link;
  Time queue_delay;  // of this packet
};

// One thread's access to the blocks that travel beside packets, each with a header and hop records.
// Whoever holds the packet owns its block, and gives it back when the packet ends there.
class Extensions {
 public:
  struct Shape {
    std::size_t most_switches;
    std::size_t header_bytes = sizeof(Header::Start) + FieldPlace::total_bytes();

    [[nodiscard]] std::size_t bytes() const {
      return header_bytes + (most_switches * sizeof(HopRecord));
    }
  };

  Extensions(BlockPool& pool, Shape shape) : cache_(pool), shape_(shape) {}

  BlockPool::Handle take(Time sent_at) {
    const BlockPool::Handle handle = cache_.take();
    new (cache_.at(handle)) Header::Start{.sent_at = sent_at};
    new (cache_.at(handle) + shape_.header_bytes) HopRecord[shape_.most_switches];
    return handle;
  }
  void give(BlockPool::Handle handle) { cache_.give(handle); }
  [[nodiscard]] std::span<std::byte> bytes(BlockPool::Handle handle) const {
    return {cache_.at(handle), shape_.bytes()};
  }
  [[nodiscard]] Header header(BlockPool::Handle handle) const {
    return handle == kNoId ? Header() : Header(cache_.at(handle));
  }
  [[nodiscard]] std::span<HopRecord> hops(BlockPool::Handle handle) const {
    return {std::launder(reinterpret_cast<HopRecord*>(cache_.at(handle) + shape_.header_bytes)),
            shape_.most_switches};
  }

 private:
  BlockPool::Cache cache_;
  Shape shape_;
};

}  // namespace netweave
