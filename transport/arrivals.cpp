#include "transport/arrivals.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/random.hpp"

namespace netweave {

// The first path is kept apart, so one entry is always free and ends a search.
Arrivals::Table Arrivals::Tables::take() {
  if (spare_.empty()) return Table(std::bit_ceil(most_paths_));
  Table table = std::move(spare_.back());
  spare_.pop_back();
  std::ranges::fill(table, Path{});
  return table;
}

void Arrivals::add_other(PathTrail trail, Tables& tables) {
  if (others_.empty()) others_ = tables.take();
  const std::size_t mask = others_.size() - 1;
  std::size_t place = ((trail * kGoldenRatio) >> 48U) & mask;
  while (others_[place].trail != trail && others_[place].packets > 0) place = (place + 1) & mask;
  Path& path = others_[place];
  if (path.packets == 0 && ++paths_ > tables.most_paths()) {
    has_too_many_paths_ = true;
    tables.give(std::exchange(others_, {}));
    return;
  }
  path = {trail, path.packets + 1};
}

}  // namespace netweave
