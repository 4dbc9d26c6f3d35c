#pragma once

#include <algorithm>
#include <vector>

#include "collectives/algorithm.hpp"

namespace netweave {

bool is_in_one_server(const Plan::Tree& tree, const GroupShape& shape);

// The alpha-beta model of a plan on an idle fabric: its launch, a latency for each message that
// must wait for another, and the time that the busiest link or block needs for its bytes.
class AlphaBeta {
 public:
  // In picoseconds.
  struct Terms {
    double latency = 0;    // with the launch
    double bandwidth = 0;  // of the busiest NIC, link in a server or block

    [[nodiscard]] Time total() const {
      return std::llround(std::min(latency + bandwidth, static_cast<double>(kForever)));
    }
  };

  AlphaBeta(const Plan& plan, const NcclOptions& options);

  // A block's steps come in a row, and `end_block` after them.
  void add(Rank rank, const Step& step);
  void end_block(const Block& block);
  [[nodiscard]] Terms terms() const;

 private:
  struct Load {
    double out = 0;
    double in = 0;
  };

  void add(Rank rank, Peer peer, Bytes bytes, double Load::* direction);

  const Plan& plan_;
  const NcclOptions& options_;
  std::vector<bool> is_tree_local_;
  std::vector<Load> scale_up_links_;  // by rank
  std::vector<Load> nics_;            // by the first rank that has it
  std::vector<Rank> nic_of_;
  double work_ = 0;  // of the current block, with all of a channel's threads
  double most_work_ = 0;
};

}  // namespace netweave
