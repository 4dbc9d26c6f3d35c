#include "core/io/chunk_packer.hpp"

#include <zlib.h>

#include <algorithm>
#include <chrono>
#include <new>

namespace netweave::hdf5 {
namespace {

// The shuffle stores the first bytes of all values, then their second bytes, and so on.
ChunkPacker::Chunk packed(ChunkPacker::Chunk values, std::size_t value_bytes) {
  ChunkPacker::Chunk shuffled(values.size());
  const std::size_t count = values.size() / value_bytes;
  const unsigned char* from = values.data();
  unsigned char* to = shuffled.data();
  for (std::size_t byte = 0; byte < value_bytes; ++byte) {
    for (std::size_t value = 0; value < count; ++value) *to++ = from[(value * value_bytes) + byte];
  }
  uLongf size = compressBound(shuffled.size());
  values.resize(size);
  if (compress2(values.data(), &size, shuffled.data(), shuffled.size(), ChunkPacker::kLevel) !=
      Z_OK)
    throw std::bad_alloc();
  return {values.data(), values.data() + size};
}

}  // namespace

void ChunkPacker::add(Chunk values, std::size_t value_bytes) {
  Task task([own = std::move(values), value_bytes]() mutable {
    return packed(std::move(own), value_bytes);
  });
  results_.push_back(task.get_future());
  if (most_helpers_ == 0) {
    task();
    return;
  }
  const std::scoped_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  has_tasks_.notify_one();
  if (helpers_.size() >= std::min(most_helpers_, tasks_.size())) return;
  helpers_.emplace_back([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      if (pack_one()) continue;
      std::unique_lock idle(mutex_);
      has_tasks_.wait(idle, stop, [this] { return !tasks_.empty(); });
    }
  });
}

ChunkPacker::Chunk ChunkPacker::take() {
  std::future<Chunk> oldest = std::move(results_.front());
  results_.pop_front();
  while (oldest.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    if (!pack_one()) break;
  }
  return oldest.get();
}

bool ChunkPacker::pack_one() {
  std::unique_lock lock(mutex_);
  if (tasks_.empty()) return false;
  Task task = std::move(tasks_.front());
  tasks_.pop_front();
  lock.unlock();
  task();
  return true;
}

}  // namespace netweave::hdf5
