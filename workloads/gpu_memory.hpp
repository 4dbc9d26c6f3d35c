#pragma once

namespace netweave {

// What one GPU holds at its peak, in bytes, without the framework's own buffers.
struct GpuMemory {
  double weights = 0;
  double gradients = 0;
  double optimizer = 0;
  double activations = 0;
  double kv_cache = 0;

  [[nodiscard]] double total() const {
    return weights + gradients + optimizer + activations + kv_cache;
  }
};

inline GpuMemory fuller(const GpuMemory& one, const GpuMemory& other) {
  return other.total() > one.total() ? other : one;
}

}  // namespace netweave
