#include "collectives/payloads.hpp"

#include <algorithm>

namespace netweave {

std::optional<std::vector<Payload>> payloads_of(const Communicator& communicator,
                                                const Recipe& recipe) {
  const Plan& plan = *recipe.plan;
  const double multicast_framing = (1 / communicator.options().nvls_efficiency) - 1;
  std::vector<Payload> payloads;
  const std::shared_ptr<const Outline> outline = recipe.outline.lock();
  std::vector<Outline::Send> followed;
  for (Rank rank = 0; rank < communicator.shape().ranks(); ++rank) {
    const std::vector<PipeEnd>& ends = communicator.pipes(rank).out;
    if (!outline) followed = sends_of(plan, rank, nullptr);
    for (const auto& [to, bytes] : outline ? outline->sends[rank] : followed) {
      const Peer peer = to.is_tree() ? Peer::tree(recipe.trees[to.rank]) : to;
      const auto end = std::ranges::lower_bound(ends, peer, {}, &PipeEnd::peer);
      if (end == ends.end() || end->peer != peer) return std::nullopt;
      Bytes framing = framing_of(bytes, plan.protocol);
      if (end->is_local && peer.is_tree())
        framing += std::llround(static_cast<double>(bytes) * multicast_framing);
      payloads.push_back({end->connection, bytes, framing});
    }
  }
  std::ranges::sort(payloads, {}, &Payload::connection);
  payloads.shrink_to_fit();
  return payloads;
}

}  // namespace netweave
