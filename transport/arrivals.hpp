#pragma once

#include <span>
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

  // Past `most_paths`, only the first packet's path is counted.
  void add(PathTrail trail, std::size_t most_paths) {
    if (packets_++ == 0) first_.trail = trail;
    if (trail == first_.trail) {
      ++first_.packets;
    } else if (!has_too_many_paths_) {
      add_other(trail, most_paths);
    }
  }

  [[nodiscard]] std::int64_t packets() const { return packets_; }
  [[nodiscard]] const Path& first_path() const { return first_; }
  [[nodiscard]] std::span<const Path> other_paths() const { return others_; }

  // See core/ranks/packing.hpp.
  static void fields(auto& self, auto& archive) {
    archive(self.marked, self.reordered, self.duplicates, self.packets_, self.first_, self.others_);
  }

  std::int64_t marked = 0;
  std::int64_t reordered = 0;
  std::int64_t duplicates = 0;

 private:
  void add_other(PathTrail trail, std::size_t most_paths);

  std::int64_t packets_ = 0;
  Path first_;
  std::vector<Path> others_;  // ascending by trail
  bool has_too_many_paths_ = false;
};

}  // namespace netweave
