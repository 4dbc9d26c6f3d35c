#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace netweave::hdf5 {

// Does what HDF5's shuffle and deflate filters would, on several threads, which the library cannot.
// One thread adds chunks, and takes them back in the same order.
class ChunkPacker {
 public:
  using Chunk = std::vector<unsigned char>;
  static constexpr int kLevel = 1;  // of deflate

  // The caller is one of the threads. The others start with the first chunks.
  explicit ChunkPacker(int threads) : most_helpers_(static_cast<std::size_t>(threads - 1)) {}

  void add(Chunk values, std::size_t value_bytes);
  // Returns the oldest chunk, and packs later ones while it waits.
  Chunk take();
  // Ends the other threads until there is work again.
  void rest() { helpers_.clear(); }

 private:
  using Task = std::packaged_task<Chunk()>;

  bool pack_one();

  std::size_t most_helpers_;
  std::deque<std::future<Chunk>> results_;
  std::mutex mutex_;
  std::condition_variable_any has_tasks_;
  std::deque<Task> tasks_;
  std::vector<std::jthread> helpers_;  // last, since they use the rest
};

}  // namespace netweave::hdf5
