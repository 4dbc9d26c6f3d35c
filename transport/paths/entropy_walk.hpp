#pragma once

#include <bit>

#include "transport/paths/path_selector.hpp"

namespace netweave {

inline constexpr Parameter kEntropiesKey{"entropies", Type::integer, "256",
                                         "Entropy values a connection; a power of two", "1..65536"};

inline std::uint32_t read_entropies(const Settings& settings) {
  const auto count = static_cast<std::uint32_t>(settings.integer("entropies"));
  if (!std::has_single_bit(count)) settings.fail("entropies", "must be a power of two");
  return count;
}

inline PathScheme spraying(decltype(PathScheme::create) create, std::uint32_t entropies) {
  return {.create = std::move(create), .sprays = entropies > 1, .moves = entropies > 1};
}

// Visits each of a connection's entropy values once a round, in a new order every round. The
// values share their upper bits, which are the connection's own.
class EntropyWalk {
 public:
  EntropyWalk(std::uint32_t count, Random random)
      : random_(random), mask_(count - 1), base_(static_cast<Entropy>(random_.bits() & ~mask_)) {}

  Entropy next() {
    if ((position_ & mask_) == 0) key_ = static_cast<std::uint32_t>(random_.bits());
    return at(position_++ ^ key_);
  }
  Entropy any() { return at(static_cast<std::uint32_t>(random_.bits())); }

  [[nodiscard]] std::uint32_t count() const { return mask_ + 1; }
  [[nodiscard]] std::uint32_t index_of(Entropy entropy) const { return entropy & mask_; }
  [[nodiscard]] Entropy at(std::uint32_t index) const {
    return static_cast<Entropy>(base_ | (index & mask_));
  }

 private:
  Random random_;
  std::uint32_t mask_;
  std::uint32_t position_ = 0;
  std::uint32_t key_ = 0;
  Entropy base_;
};

}  // namespace netweave
