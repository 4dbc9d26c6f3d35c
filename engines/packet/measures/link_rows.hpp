#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "core/ranks/ranks.hpp"

namespace netweave {

// Passes on the rows of all MPI ranks at the first, in the order of their member `link`. Each rank
// adds its own in that order. A rank that is alone keeps none.
template <class Row>
class LinkRows {
 public:
  LinkRows(Ranks ranks, std::function<void(const Row&)> write)
      : ranks_(std::move(ranks)), write_(std::move(write)) {}

  void add(const Row& row) { ranks_.are_several() ? rows_.push_back(row) : write_(row); }
  // All ranks call it, after their last rows.
  void finish() {
    ranks_.gather(rows_);
    std::ranges::stable_sort(rows_, {}, &Row::link);
    for (const Row& row : rows_) write_(row);
  }

 private:
  Ranks ranks_;
  std::function<void(const Row&)> write_;
  std::vector<Row> rows_;
};

}  // namespace netweave
