#pragma once

#include <atomic>
#include <cstdint>

namespace netweave {

// Synchronises the threads once per window. A window can take a microsecond, far less than a sleep
// and a wake-up, so a thread spins first, unless the threads outnumber the cores.
class Barrier {
 public:
  explicit Barrier(int threads);
  void arrive_and_wait();

 private:
  int threads_;
  int spins_;
  alignas(64) std::atomic<int> arrived_ = 0;
  alignas(64) std::atomic<std::uint32_t> generation_ = 0;
};

}  // namespace netweave
