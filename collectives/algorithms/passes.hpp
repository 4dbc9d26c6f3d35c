#pragma once

#include <span>

#include "collectives/algorithm.hpp"

// All-reduce, all-gather and reduce-scatter among some ranks, which hierarchical algorithms
// combine.
namespace netweave {

struct Pass {
  std::span<const Rank> ranks;
  std::int64_t position = 0;  // of the rank that takes the steps
  Operation op = Operation::all_reduce;
  Extent data;  // the nth position owns its nth part
  std::uint32_t pipe_index = 0;
  Bytes largest = 0;

  [[nodiscard]] std::int64_t size() const { return std::ssize(ranks); }
  [[nodiscard]] Peer at(std::int64_t other) const {
    return {ranks[wrapped(other, size())], pipe_index};
  }
};

// With `owners_by_rank`, parts are numbered by rank instead. A chunk goes in `slices` messages.
Steps ring_pass(Pass pass, bool owners_by_rank, int slices);
Steps halving_doubling_pass(Pass pass);
// The legs of the same two passes. A ring's hops are all like its first, and the call makes the
// pass `repeats` times.
std::vector<Leg> ring_legs(const Pass& pass, const Plan& plan, double repeats);
std::vector<Leg> halving_doubling_legs(const Pass& pass, const Plan& plan);
// Its sends and receives are separate steps, where a ring's are one; each has a channel's rate.
inline constexpr double kHalvingDoublingThreads = 2;

// The share of a pass's steps that add up.
inline double reducing_share(Operation op) {
  if (op == Operation::all_reduce) return 0.5;
  return op == Operation::reduce_scatter || op == Operation::reduce ? 1 : 0;
}

inline bool has_pass(Operation op) {
  return op == Operation::all_reduce || op == Operation::all_gather ||
         op == Operation::reduce_scatter;
}

}  // namespace netweave
