#include "collectives/payloads.hpp"

#include <algorithm>

namespace netweave {

std::optional<std::vector<Payload>> payloads_of(const Communicator& communicator,
                                                const Recipe& recipe) {
  const Plan& plan = *recipe.plan;
  const double multicast_framing = (1 / communicator.options().nvls_efficiency) - 1;
  std::vector<Payload> payloads;
  std::vector<Bytes> sent;
  for (Rank rank = 0; rank < communicator.shape().ranks(); ++rank) {
    const std::vector<PipeEnd>& ends = communicator.pipes(rank).out;
    sent.assign(ends.size(), 0);
    for (Block& block : plan.blocks(rank, Plan::kWhole)) {
      while (const Step* step = block.steps.next()) {
        if (step->data.bytes == 0) continue;
        for (const Peer& to : step->to) {
          const Peer peer = to.is_tree() ? Peer::tree(recipe.trees[to.rank]) : to;
          const auto end = std::ranges::lower_bound(ends, peer, {}, &PipeEnd::peer);
          if (end == ends.end() || end->peer != peer) return std::nullopt;
          sent[end - ends.begin()] += step->data.bytes;
        }
      }
    }
    for (std::size_t index = 0; index < ends.size(); ++index) {
      if (sent[index] == 0) continue;
      Bytes framing = framing_of(sent[index], plan.protocol);
      if (ends[index].is_local && ends[index].peer.is_tree())
        framing += std::llround(static_cast<double>(sent[index]) * multicast_framing);
      payloads.push_back({ends[index].connection, sent[index], framing});
    }
  }
  std::ranges::sort(payloads, {}, &Payload::connection);
  payloads.shrink_to_fit();
  return payloads;
}

}  // namespace netweave
