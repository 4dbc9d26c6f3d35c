#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <functional>
#include <iterator>
#include <memory>
#include <string>
#include <vector>

#include "core/ranks/exchange.hpp"
#include "core/ranks/packing.hpp"

namespace netweave {

// Every rank throws this once one of them has called Ranks::fail.
struct RankFailure {
  int rank = 0;  // the first that failed
  std::exception_ptr error;
};

// What the windows between ranks have cost one rank.
struct WindowCosts {
  std::int64_t windows = 0;
  std::int64_t events = 0;
  std::int64_t bytes = 0;  // sent
  // The same of each window's busiest rank, for which the others wait.
  std::int64_t most_events = 0;
  std::int64_t most_bytes = 0;
  // Of the CPU of the calling thread, but only if `is_timed`, as that costs microseconds a window.
  bool is_timed = false;
  double running_seconds = 0;
  double packing_seconds = 0;
};

// The MPI ranks of a run, as a handle that is cheap to copy. All ranks must make the same exchanges
// in the same order. The first rank gathers the results. A rank that is alone exchanges nothing.
class Ranks {
 public:
  Ranks() = default;
  // `exchange` must outlive all copies.
  explicit Ranks(Exchange& exchange);

  [[nodiscard]] int own() const { return own_; }
  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] bool is_first() const { return own_ == 0; }
  [[nodiscard]] bool are_several() const { return count_ > 1; }

  // These three need several ranks. An exchange sends what was packed since the last one, and what
  // it brings lasts until the next.
  [[nodiscard]] Packer to(int rank) const;
  void exchange() const;
  [[nodiscard]] Unpacker from(int rank) const;

  // Each of the following makes an exchange. This one returns every rank's value.
  template <class Value>
  [[nodiscard]] std::vector<Value> of_all(const Value& value) const {
    if (!are_several()) return {value};
    for (int rank = 0; rank < count_; ++rank) to(rank)(value);
    exchange();
    std::vector<Value> all;
    all.reserve(count_);
    for (int rank = 0; rank < count_; ++rank) all.push_back(from(rank).template take<Value>());
    return all;
  }
  [[nodiscard]] std::int64_t least(std::int64_t value) const;
  [[nodiscard]] std::int64_t most(std::int64_t value) const { return -least(-value); }
  [[nodiscard]] std::int64_t sum(std::int64_t value) const;
  [[nodiscard]] bool any(bool value) const { return most(value ? 1 : 0) != 0; }
  template <class Value>
  [[nodiscard]] Value of_first(const Value& value) const {
    if (!are_several()) return value;
    for (int rank = 0; is_first() && rank < count_; ++rank) to(rank)(value);
    exchange();
    return from(0).template take<Value>();
  }
  // Moves the other ranks' rows to the end of the first rank's.
  template <class Row>
  void gather(std::vector<Row>& rows) const {
    if (!are_several()) return;
    if (!is_first()) {
      to(0)(rows);
      rows.clear();
    }
    exchange();
    for (int rank = 1; is_first() && rank < count_; ++rank)
      std::ranges::move(from(rank).template take<std::vector<Row>>(), std::back_inserter(rows));
  }
  // For much data. Each other rank writes in turn, and the first rank reads before the next does.
  void gather_in_turn(const std::function<void(Packer&)>& write,
                      const std::function<void(Unpacker&)>& read) const;

  // Takes the place of whichever exchange the other ranks make next, which then throws. No exchange
  // may follow. It needs several ranks.
  [[nodiscard]] RankFailure fail(const std::exception_ptr& error) const;
  // Replaces what is called while an exchange waits.
  void while_waiting(Exchange::Waiting waiting) const;
  // It needs several ranks.
  [[nodiscard]] WindowCosts& costs() const;

 private:
  struct State;

  std::shared_ptr<State> state_;
  int own_ = 0;
  int count_ = 1;
};

}  // namespace netweave
