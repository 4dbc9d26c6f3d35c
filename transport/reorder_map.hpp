#pragma once

#include <bit>

#include "core/processor.hpp"
#include "core/ring.hpp"

namespace netweave {

// Which packets a receiver has, and which of them end a message.
class ReorderMap {
 public:
  // The first packet that is missing.
  [[nodiscard]] std::int64_t expected() const { return expected_; }
  // One past the highest that has arrived.
  [[nodiscard]] std::int64_t past_highest() const { return past_highest_; }
  [[nodiscard]] bool has_gaps() const { return past_highest_ > expected_; }

  [[nodiscard]] bool has(std::int64_t sequence) const {
    return sequence < expected_ || (sequence < past_highest_ && (bits_from(sequence) & 1U) != 0);
  }

  // Bit i is packet `first` + i, which is not below expected().
  [[nodiscard]] std::uint64_t bits_from(std::int64_t first) const {
    const auto shift = static_cast<unsigned>(first % kBits);
    const std::uint64_t low = arrived_in(first / kBits) >> shift;
    return shift == 0 ? low : low | (arrived_in((first / kBits) + 1) << (kBits - shift));
  }

  // Of a packet that it does not have. Returns how many messages have become whole.
  int add(std::int64_t sequence, bool ends_message) {
    if (sequence == past_highest_ && !has_gaps()) [[likely]] {
      past_highest_ = ++expected_;
      return static_cast<int>(ends_message);
    }
    words_.drop_below(expected_ / kBits);
    while (words_.past_last() <= sequence / kBits) words_.push({});
    Word& word = words_[sequence / kBits];
    const std::uint64_t bit = std::uint64_t{1} << (sequence % kBits);
    word.arrived |= bit;
    if (ends_message) word.ends |= bit;
    past_highest_ = std::max(past_highest_, sequence + 1);
    return sequence == expected_ ? advance() : 0;
  }

  void prefetch() const {
    if (!words_.empty()) prefetch_line(&words_.front());
  }

  void start_at(std::int64_t sequence) { expected_ = past_highest_ = sequence; }

 private:
  static constexpr std::int64_t kBits = 64;
  struct Word {
    std::uint64_t arrived = 0;
    std::uint64_t ends = 0;
  };

  [[nodiscard]] std::uint64_t arrived_in(std::int64_t word) const {
    return words_.holds(word) ? words_[word].arrived : 0;
  }

  int advance() {
    int messages = 0;
    while (has_gaps()) {
      const Word& word = words_[expected_ / kBits];
      const auto shift = static_cast<unsigned>(expected_ % kBits);
      const int run = std::countr_one(word.arrived >> shift);
      if (run == 0) break;
      messages += std::popcount((word.ends >> shift) << (kBits - run));
      expected_ += run;
    }
    return messages;
  }

  std::int64_t expected_ = 0;
  std::int64_t past_highest_ = 0;
  Ring<Word> words_;
};

}  // namespace netweave
