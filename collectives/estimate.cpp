#include "collectives/estimate.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace netweave {

bool is_in_one_server(const Plan::Tree& tree, const GroupShape& shape) {
  const auto is_beside_first = [&](Rank rank) {
    return shape.share_a_server(rank, tree.sources.front());
  };
  return std::ranges::all_of(tree.sources, is_beside_first) &&
         std::ranges::all_of(tree.destinations, is_beside_first);
}

AlphaBeta::AlphaBeta(const Plan& plan, const NcclOptions& options)
    : plan_(plan),
      options_(options),
      scale_up_links_(plan.shape.ranks()),
      nics_(plan.shape.ranks()) {
  for (const Plan::Tree& tree : plan.trees)
    is_tree_local_.push_back(is_in_one_server(tree, plan.shape));
  std::map<std::uint32_t, Rank> first_with;
  for (const GroupShape::Place& place : plan.shape.places)
    nic_of_.push_back(first_with.try_emplace(place.nic, nic_of_.size()).first->second);
}

void AlphaBeta::add(Rank rank, const Step& step) {
  for (const Peer& peer : step.to) add(rank, peer, step.data.bytes, &Load::out);
  for (const Peer& peer : step.from) add(rank, peer, step.data.bytes, &Load::in);
  if (step.is_free) return;
  work_ += time_for(static_cast<double>(step.data.bytes),
                    static_cast<double>(options_.channel_rate[plan_.protocol]));
}

void AlphaBeta::end_block(const Block& block) {
  most_work_ = std::max(most_work_, std::exchange(work_, 0) / block.threads);
}

void AlphaBeta::add(Rank rank, Peer peer, Bytes bytes, double Load::* direction) {
  const bool is_local =
      peer.is_tree() ? is_tree_local_[peer.rank] : plan_.shape.share_a_server(rank, peer.rank);
  const double efficiency =
      kPayloadShare[plan_.protocol] * (is_local && peer.is_tree() ? options_.nvls_efficiency : 1);
  Load& load = is_local ? scale_up_links_[rank] : nics_[nic_of_[rank]];
  load.*direction += static_cast<double>(bytes) / efficiency;
}

AlphaBeta::Terms AlphaBeta::terms() const {
  double beta = most_work_;
  const auto allow_for = [&](const std::vector<Load>& loads, Rate rate) {
    if (rate == 0) return;
    for (const Load& load : loads)
      beta = std::max(beta, time_for(std::max(load.out, load.in), static_cast<double>(rate)));
  };
  const GroupShape& shape = plan_.shape;
  allow_for(scale_up_links_, shape.inside.rate);
  allow_for(nics_, shape.between.rate);
  const Time step = options_.step_latency[plan_.protocol];
  const Time proxy = plan_.uses_proxy ? options_.proxy : 0;
  const double alpha =
      (static_cast<double>(plan_.hops.local) * static_cast<double>(step + shape.inside.delay)) +
      (static_cast<double>(plan_.hops.network) *
       static_cast<double>(step + proxy + shape.between.delay));
  return {static_cast<double>(options_.launch) + alpha, beta};
}

}  // namespace netweave
