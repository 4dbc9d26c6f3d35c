#include "collectives/algorithms/pairs.hpp"

namespace netweave {

Bytes PairsPlan::between(Rank from, Rank to) const {
  switch (call.op) {
    case Operation::all_to_all_v:
      return sizes_->between(from, to);
    case Operation::send:
    case Operation::send_recv:
      return call.size;
    default:
      return Extent{0, call.size}
          .part(call.op == Operation::gather ? from : to, shape.ranks())
          .bytes;
  }
}

std::vector<Rank> PairsPlan::partners(Rank rank, bool sends) const {
  const auto ahead = [&](std::int64_t distance) {
    return static_cast<Rank>(wrapped(rank + (sends ? distance : -distance), shape.ranks()));
  };
  if (call.op == Operation::send && (sends ? rank : ahead(1)) != call.root) return {};
  if (call.op == Operation::send || call.op == Operation::send_recv) return {ahead(1)};
  if (!is_dense()) {
    const bool is_roots_turn = sends == (call.op == Operation::scatter);
    if (is_roots_turn != (rank == call.root)) return {};
    if (!is_roots_turn) return {call.root};
  }
  std::vector<Rank> others(shape.ranks() - 1);
  for (Rank distance = 1; distance < shape.ranks(); ++distance)
    others[distance - 1] = ahead(distance);
  return others;
}

Step PairsPlan::transfer(Rank rank, Rank other, bool sends, std::uint32_t pipe_index) {
  Step step{.origin = sends ? rank : other, .target = sends ? other : rank};
  (sends ? step.to : step.from) = Peer{other, pipe_index};
  return step;
}

}  // namespace netweave
