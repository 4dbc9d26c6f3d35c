#pragma once

#include <ranges>
#include <vector>

#include "net/path_trail.hpp"

namespace netweave {

// What a receiver counts of one queue pair's data packets, for the flow's row.
class Arrivals {
 public:
  struct Path {
    PathTrail trail = 0;
    std::int64_t packets = 0;
  };

  // A hash table of paths, in which a free entry has no packets.
  using Table = std::vector<Path>;

  // One host's spare tables. They never grow, and most sprayed flows soon give theirs back.
  class Tables {
   public:
    explicit Tables(std::size_t most_paths) : most_paths_(most_paths) {}

    [[nodiscard]] std::size_t most_paths() const { return most_paths_; }
    Table take();
    void give(Table table) { spare_.push_back(std::move(table)); }

   private:
    std::size_t most_paths_;
    std::vector<Table> spare_;
  };

  // Past the most paths, only the first packet's path is counted.
  void add(PathTrail trail, Tables& tables) {
    if (packets_++ == 0) first_.trail = trail;
    first_.packets += static_cast<int>(trail == first_.trail);
    if (!has_too_many_paths_ && trail != first_.trail) add_other(trail, tables);
  }

  [[nodiscard]] std::int64_t packets() const { return packets_; }
  [[nodiscard]] const Path& first_path() const { return first_; }
  [[nodiscard]] auto other_paths() const {
    return others_ | std::views::filter([](const Path& path) { return path.packets > 0; });
  }

  // See core/ranks/packing.hpp.
  static void fields(auto& self, auto& archive) {
    archive(self.marked, self.reordered, self.duplicates, self.packets_, self.first_, self.others_);
  }

  std::int64_t marked = 0;
  std::int64_t reordered = 0;
  std::int64_t duplicates = 0;

 private:
  void add_other(PathTrail trail, Tables& tables);

  std::int64_t packets_ = 0;
  Path first_;
  Table others_;  // empty until there is a second path
  std::uint32_t paths_ = 1;
  bool has_too_many_paths_ = false;
};

}  // namespace netweave
