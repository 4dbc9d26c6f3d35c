#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <vector>

namespace netweave {

// A pool of equal blocks, which one thread may take and another give back. Each thread has its own
// Cache, which reuses the latest freed block first and locks the pool only when empty or too full.
class BlockPool {
 public:
  using Handle = std::uint32_t;

  class Cache {
   public:
    explicit Cache(BlockPool& pool) : pool_(&pool) {}

    Handle take() {
      if (free_.empty()) pool_->refill(free_);
      const Handle handle = free_.back();
      free_.pop_back();
      return handle;
    }
    void give(Handle handle) {
      if (free_.size() == 4 * kBatch) pool_->drain(free_);
      free_.push_back(handle);
    }
    [[nodiscard]] std::byte* at(Handle handle) const { return pool_->at(handle); }

   private:
    BlockPool* pool_;
    std::vector<Handle> free_;
  };

  // Blocks are aligned as far as their size allows, up to a cache line.
  explicit BlockPool(std::size_t block_bytes);

  [[nodiscard]] std::byte* at(Handle handle) const {
    return slabs_[handle / kSlabBlocks].get() + ((handle % kSlabBlocks) * block_bytes_);
  }

 private:
  static constexpr std::size_t kBatch = 128;
  static constexpr Handle kSlabBlocks = 1920;  // the kernel's blocks then fill one huge page

  struct Free {
    void operator()(std::byte* slab) const { std::free(slab); }
  };

  void refill(std::vector<Handle>& cache);
  void drain(std::vector<Handle>& cache);
  void add_slab();

  std::size_t block_bytes_;
  // This vector is never resized, so that at() needs no lock.
  std::vector<std::unique_ptr<std::byte, Free>> slabs_;
  std::mutex mutex_;
  std::size_t slab_count_ = 0;
  std::vector<Handle> spare_;
};

}  // namespace netweave
