#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

namespace netweave {

// Numbers one rank's calls on each of its groups, which it names by their slots in Role::groups.
class CallCounter {
 public:
  CallCounter() = default;
  explicit CallCounter(std::span<const std::uint32_t> groups) {
    std::map<std::uint32_t, std::uint32_t> first_slots;
    slots_.reserve(groups.size());
    for (const std::uint32_t group : groups) {
      const auto slot = static_cast<std::uint32_t>(slots_.size());
      slots_.push_back({group, first_slots.emplace(group, slot).first->second});
    }
  }

  [[nodiscard]] std::uint32_t group(std::uint32_t slot) const { return slots_[slot].group; }
  // On the slot's group, through any slot.
  [[nodiscard]] std::uint32_t made(std::uint32_t slot) const {
    return slots_[slots_[slot].first].calls;
  }
  // Counts a call, and returns its number in its group.
  std::uint32_t count(std::uint32_t slot) { return slots_[slots_[slot].first].calls++; }

  // See core/ranks/packing.hpp.
  static void fields(auto& self, auto& archive) { archive(self.slots_); }

 private:
  struct Slot {
    std::uint32_t group;
    std::uint32_t first;  // the first slot with this group, which holds the count
    std::uint32_t calls = 0;
  };

  std::vector<Slot> slots_;
};

}  // namespace netweave
