#include "core/kernel/block_pool.hpp"

#include <sys/mman.h>

#include <new>

#include "core/processor.hpp"

namespace netweave {
namespace {
constexpr std::size_t kMostSlabs = 32'768;
constexpr std::size_t kHugePage = std::size_t{2} << 20U;
}  // namespace

BlockPool::BlockPool(std::size_t block_bytes) : block_bytes_(block_bytes), slabs_(kMostSlabs) {}

void BlockPool::refill(std::vector<Handle>& cache) {
  const std::scoped_lock lock(mutex_);
  if (spare_.size() < kBatch) add_slab();
  cache.assign(spare_.end() - kBatch, spare_.end());
  spare_.resize(spare_.size() - kBatch);
}

void BlockPool::drain(std::vector<Handle>& cache) {
  const std::scoped_lock lock(mutex_);
  spare_.insert(spare_.end(), cache.begin(), cache.begin() + kBatch);
  cache.erase(cache.begin(), cache.begin() + kBatch);
}

void BlockPool::add_slab() {
  if (slab_count_ == kMostSlabs) throw std::bad_alloc();
  const std::size_t needed = block_bytes_ * kSlabBlocks;
  const std::size_t alignment = needed > kHugePage / 2 ? kHugePage : kCacheLine;
  const std::size_t bytes = (needed + alignment - 1) / alignment * alignment;
  auto* slab = static_cast<std::byte*>(std::aligned_alloc(alignment, bytes));
  if (slab == nullptr) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  // Blocks are visited in no order, so small pages would thrash the TLB. A small run is spared
  // the cost of clearing a huge page.
  if (alignment == kHugePage && slab_count_ > 0) madvise(slab, bytes, MADV_HUGEPAGE);
#endif
  slabs_[slab_count_].reset(slab);
  const auto first = static_cast<Handle>(slab_count_++ * kSlabBlocks);
  for (Handle block = kSlabBlocks; block > 0; --block) spare_.push_back(first + block - 1);
}

}  // namespace netweave
