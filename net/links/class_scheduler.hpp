#pragma once

#include <array>
#include <bit>
#include <vector>

#include "net/packet.hpp"

namespace netweave {

struct SchedulingPolicy {
  ClassMask strict = class_bit(kControlClass);  // served first, the highest class foremost
  std::array<double, kTrafficClasses> weights{1, 1, 1, 1, 1, 1, 1, 1};
};

// Picks the class that a port serves next. Weighted classes share bytes in their ratio, by
// start-time fair queueing (Goyal, Vin and Cheng, 1996).
class ClassScheduler {
 public:
  ClassScheduler(const SchedulingPolicy& policy, std::size_t ports, ClassMask used)
      : policy_(policy), shares_(std::popcount<ClassMask>(used & ~policy.strict) > 1 ? ports : 0) {}

  // Whether pick() is always foremost(), and charge() does nothing.
  [[nodiscard]] bool is_by_priority() const { return shares_.empty(); }
  [[nodiscard]] ClassMask strict() const { return policy_.strict; }
  [[gnu::always_inline]] static std::uint8_t foremost(ClassMask eligible, ClassMask strict) {
    const unsigned ranked = ((unsigned{eligible} & strict) << kTrafficClasses) | eligible | 1U;
    return static_cast<std::uint8_t>((std::bit_width(ranked) - 1U) % kTrafficClasses);
  }

  // `eligible` is not empty.
  [[nodiscard]] std::uint8_t pick(PortId port, ClassMask eligible) const {
    if (shares_.empty() || (eligible & policy_.strict) != 0)
      return foremost(eligible, policy_.strict);
    const auto& finish = shares_[port].finish;
    auto best = static_cast<std::uint8_t>(std::countr_zero(eligible));
    for (std::uint8_t other = best + 1; other < kTrafficClasses; ++other) {
      if ((eligible & class_bit(other)) != 0 && finish[other] < finish[best]) best = other;
    }
    return best;
  }

  void charge(PortId port, std::uint8_t traffic_class, Bytes bytes) {
    if (shares_.empty() || (policy_.strict & class_bit(traffic_class)) != 0) return;
    Shares& shares = shares_[port];
    shares.now = std::max(shares.now, shares.finish[traffic_class]);
    shares.finish[traffic_class] =
        shares.now + (static_cast<double>(bytes) / policy_.weights[traffic_class]);
  }

 private:
  struct Shares {
    double now = 0;
    std::array<double, kTrafficClasses> finish{};
  };

  SchedulingPolicy policy_;
  std::vector<Shares> shares_;  // by port; empty when at most one weighted class has traffic
};

}  // namespace netweave
