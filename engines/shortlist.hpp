#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/format.hpp"

namespace netweave {

// Keeps the first few lines of each kind in a diagnosis, and counts the rest.
class Shortlist {
 public:
  static constexpr int kMost = 8;

  explicit Shortlist(std::vector<std::string>& lines) : lines_(lines) {}

  template <class Describe>
  void add(Describe describe) {
    if (++count_ <= kMost) lines_.push_back(describe());
  }
  void close(std::string_view what) {
    if (count_ > kMost) lines_.push_back(fmt::format("and {} more {}", count_ - kMost, what));
    count_ = 0;
  }

 private:
  std::vector<std::string>& lines_;
  int count_ = 0;
};

}  // namespace netweave
