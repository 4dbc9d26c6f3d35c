#pragma once

#include <thread>

namespace netweave {

// Spins until another thread makes the condition true. Returns false if the spins run out first.
template <class Condition>
bool spin_until(int spins, const Condition& is_ready) {
  for (int spin = 1; spin <= spins; ++spin) {
    if (is_ready()) return true;
    // On a busy machine the thread that we wait for may need this very core.
    if (spin % 128 == 0) std::this_thread::yield();
#ifdef __x86_64__
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
  }
  return false;
}

}  // namespace netweave
