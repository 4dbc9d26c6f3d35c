#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "collectives/algorithm.hpp"
#include "collectives/estimate.hpp"

namespace netweave {

// What a plan sends, added up by rank and peer.
struct Outline {
  struct Send {
    Peer peer;
    Bytes bytes;
  };

  std::vector<std::vector<Send>> sends;  // by rank, and then ascending by peer
  AlphaBeta::Terms terms;
};

// Follows all the rank's steps, and tells `estimate` of them unless it is null.
std::vector<Outline::Send> sends_of(const Plan& plan, Rank rank, AlphaBeta* estimate);

// A plan's steps can number the square of its ranks, and a job has many groups of one shape. So the
// latest outlines of each call are kept for the groups to come. The plans' shapes must outlive it.
class Outlines {
 public:
  // Returns null if none is kept.
  [[nodiscard]] std::shared_ptr<const Outline> find(const std::string& algorithm,
                                                    const Plan& plan) const;
  void keep(const std::string& algorithm, const Plan& plan, std::shared_ptr<const Outline> outline);

 private:
  using Kept = std::pair<const GroupShape*, std::shared_ptr<const Outline>>;

  std::map<std::tuple<std::string, Call, Protocol>, std::deque<Kept>> kept_;
};

}  // namespace netweave
