#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

namespace netweave {

// Numbers that are written once and read back in order. Each is stored as unsigned LEB128, seven
// bits to a byte, in blocks that are never moved.
class NumberLog {
 public:
  NumberLog() = default;
  NumberLog(NumberLog&&) noexcept = default;
  NumberLog& operator=(NumberLog&&) = delete;

  void add(std::uint64_t number) {
    if (end_ - next_ < kLongest) add_block();
    std::uint8_t* next = next_;
    for (; number >= kMore; number >>= 7U) *next++ = static_cast<std::uint8_t>(number | kMore);
    *next++ = static_cast<std::uint8_t>(number);
    next_ = next;
  }

  // The memory that holds the numbers.
  [[nodiscard]] std::size_t bytes() const {
    std::size_t sum = 0;
    for (const auto& block : blocks_) sum += block.size();
    return sum;
  }

  // See core/ranks/packing.hpp.
  static void fields(auto& self, auto& archive) {
    std::ptrdiff_t room = self.end_ - self.next_;
    archive(self.blocks_, room);
    if constexpr (!std::is_const_v<std::remove_reference_t<decltype(self)>>) {
      self.end_ = self.blocks_.empty() ? nullptr : std::to_address(self.blocks_.back().end());
      self.next_ = self.end_ - room;
    }
  }

  // The log must outlive it, and not change meanwhile.
  class Reader {
   public:
    explicit Reader(const NumberLog& log) : last_(log.next_), block_(log.blocks_.data()) {}

    [[nodiscard]] bool at_end() const { return next_ == last_; }

    std::uint64_t take() {
      if (end_ - next_ < kLongest) {
        next_ = block_->data();
        end_ = next_ + block_->size();
        ++block_;
      }
      const std::uint8_t* next = next_;
      std::uint64_t number = 0;
      unsigned shift = 0;
      for (; *next >= kMore; shift += 7) number |= (*next++ - kMore) << shift;
      number |= std::uint64_t{*next++} << shift;
      next_ = next;
      return number;
    }

   private:
    const std::uint8_t* next_ = nullptr;
    const std::uint8_t* end_ = nullptr;
    const std::uint8_t* last_;
    const std::vector<std::uint8_t>* block_;  // the next to read
  };

 private:
  static constexpr std::uint64_t kMore = 0x80;
  static constexpr std::ptrdiff_t kLongest = 10;  // a block ends once such a number may not fit

  // Blocks begin small, as a job may have many ranks that do little.
  [[gnu::noinline]] void add_block() {
    auto& block = blocks_.emplace_back(std::size_t{64} << std::min<std::size_t>(blocks_.size(), 4));
    next_ = block.data();
    end_ = next_ + block.size();
  }

  std::uint8_t* next_ = nullptr;
  std::uint8_t* end_ = nullptr;
  std::vector<std::vector<std::uint8_t>> blocks_;
};

}  // namespace netweave
