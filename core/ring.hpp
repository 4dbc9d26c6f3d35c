#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace netweave {

// A queue whose items keep the running number that they were pushed with. It grows by doubling, so
// it stops allocating once it has held its longest backlog.
template <class T>
class Ring {
 public:
  [[nodiscard]] bool empty() const { return begin_ == end_; }
  [[nodiscard]] std::int64_t size() const { return end_ - begin_; }
  [[nodiscard]] std::int64_t first() const { return begin_; }
  [[nodiscard]] std::int64_t past_last() const { return end_; }
  [[nodiscard]] bool holds(std::int64_t number) const { return begin_ <= number && number < end_; }

  T& operator[](std::int64_t number) { return items_[number & mask_]; }
  const T& operator[](std::int64_t number) const { return items_[number & mask_]; }
  T& front() { return (*this)[begin_]; }
  [[nodiscard]] const T& front() const { return (*this)[begin_]; }

  T& push(const T& item) {
    if (size() > mask_) grow();
    return (*this)[end_++] = item;
  }
  void pop() { ++begin_; }
  // `number` may be beyond the end, and is then the next to be pushed.
  void drop_below(std::int64_t number) {
    begin_ = std::max(begin_, number);
    end_ = std::max(end_, number);
  }

 private:
  void grow() {
    std::vector<T> larger(std::max<std::size_t>(4, 2 * items_.size()));
    const auto mask = static_cast<std::int64_t>(larger.size()) - 1;
    for (std::int64_t number = begin_; number < end_; ++number)
      larger[number & mask] = (*this)[number];
    items_.swap(larger);
    mask_ = mask;
  }

  std::vector<T> items_;
  std::int64_t mask_ = -1;
  std::int64_t begin_ = 0;
  std::int64_t end_ = 0;
};

}  // namespace netweave
