#pragma once

#include <array>
#include <cstddef>
#include <new>
#include <type_traits>

#include "core/fine_time.hpp"
#include "core/ids.hpp"
#include "core/random.hpp"

namespace netweave {

// What one node sends another, in one cache line. Two arrivals must differ in node, time or port,
// unless the order in which they are handled cannot matter.
struct alignas(64) Arrival {
  Time time;
  NodeId node;
  PortId port;
  Lead lead;
  alignas(8) std::array<std::byte, 48> payload;

  template <class T>
  T& store(const T& value) {
    static_assert(sizeof(T) <= sizeof(payload) && std::is_trivially_copyable_v<T>);
    return *new (payload.data()) T(value);
  }
  template <class T>
  T& as() {
    return *std::launder(reinterpret_cast<T*>(payload.data()));
  }
  template <class T>
  [[nodiscard]] const T& as() const {
    return *std::launder(reinterpret_cast<const T*>(payload.data()));
  }

  // Orders arrivals at one instant. Each instant permutes the ports afresh, so that none is
  // always last in a synchronous incast.
  [[nodiscard]] std::uint16_t tie_rank() const {
    const std::uint64_t shuffle = static_cast<std::uint64_t>(time) * kGoldenRatio;
    const auto spread = static_cast<std::uint16_t>((port ^ (shuffle >> 48U)) * 0x9e37U);
    return static_cast<std::uint16_t>(((spread ^ (spread >> 7U)) * 0x6f4bU) + (shuffle >> 32U));
  }
};

}  // namespace netweave
