#pragma once

#include <array>
#include <string_view>

#include "core/units.hpp"

namespace netweave {

// NCCL's three ways to tell a receiver that data is there: a flag in every 8 bytes, a flag in every
// 128, or a memory fence and a counter.
enum class Protocol : std::uint8_t { ll, ll128, simple };

inline constexpr std::array kProtocols{Protocol::ll, Protocol::ll128, Protocol::simple};

template <class Value>
struct ByProtocol {
  Value ll;
  Value ll128;
  Value simple;

  constexpr const Value& operator[](Protocol protocol) const {
    return protocol == Protocol::ll ? ll : (protocol == Protocol::ll128 ? ll128 : simple);
  }
};

inline constexpr ByProtocol<std::string_view> kProtocolNames{"ll", "ll128", "simple"};

// A pipe's buffer has this many steps.
inline constexpr int kBufferSteps = 8;
// A credit frees one of them. It is a clear-to-send between servers, and a counter inside one.
inline constexpr Bytes kClearToSendBytes = 64;
inline constexpr Bytes kCounterBytes = 8;

// The flags and padding that go with a message.
inline Bytes framing_of(Bytes bytes, Protocol protocol) {
  if (protocol == Protocol::ll) return (divide_up(bytes, 8) * 16) - bytes;
  if (protocol == Protocol::ll128) return (divide_up(bytes, 120) * 128) - bytes;
  return 0;
}

inline constexpr ByProtocol<double> kPayloadShare{0.5, 120.0 / 128, 1};

}  // namespace netweave
