#pragma once

#include "core/random.hpp"
#include "net/routing/policy.hpp"

namespace netweave {

// A switch's hash of a packet's header.
class FlowHash {
 public:
  // From the section "hash".
  explicit FlowHash(const Settings& settings);

  [[nodiscard]] FlowHash at(const SwitchView& view) const;

  [[nodiscard]] std::uint32_t operator()(const Packet& packet) const {
    const std::uint64_t addresses =
        ((std::uint64_t{packet.src} << 32U) | packet.dst) & address_mask_;
    const std::uint16_t port = packet.entropy & port_mask_;
    if (function_ != Function::mix) [[unlikely]] {
      return linear_hash(addresses, port);
    }
    return static_cast<std::uint32_t>(mix(((addresses ^ seed_) * kGoldenRatio) + port));
  }
  [[nodiscard]] PortId pick(const Packet& packet, std::span<const PortId> candidates) const {
    return candidates[(*this)(packet) % static_cast<std::uint32_t>(candidates.size())];
  }

 private:
  enum class Function : std::uint8_t { mix, crc32, crc16, exclusive_or };

  [[nodiscard]] std::uint32_t linear_hash(std::uint64_t addresses, std::uint16_t port) const;

  std::uint64_t seed_ = 0;
  std::uint64_t address_mask_ = 0;
  std::uint16_t port_mask_ = 0;
  Function function_ = Function::mix;
  bool has_fixed_seed_ = false;
};

}  // namespace netweave
