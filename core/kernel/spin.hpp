#pragma once

#include <thread>

namespace netweave {

// Waits without sleeping, for what another thread is about to do. Returns whether it came.
template <class Condition>
bool spin_until(int spins, const Condition& has_come) {
  for (int spin = 1; spin <= spins; ++spin) {
    if (has_come()) return true;
    // On a busy machine the thread that we wait for may need this very core.
    if (spin % 128 == 0) std::this_thread::yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
  }
  return false;
}

}  // namespace netweave
