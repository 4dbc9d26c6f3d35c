#include "collectives/outline.hpp"

#include <algorithm>

namespace netweave {

std::vector<Outline::Send> sends_of(const Plan& plan, Rank rank, AlphaBeta* estimate) {
  std::vector<Outline::Send> sends;
  for (Block& block : plan.blocks(rank, Plan::kWhole)) {
    while (const Step* step = block.steps.next()) {
      if (step->data.bytes == 0) continue;
      if (estimate != nullptr) estimate->add(rank, block, *step);
      for (const Peer& peer : step->to) {
        auto send = std::ranges::lower_bound(sends, peer, {}, &Outline::Send::peer);
        if (send == sends.end() || send->peer != peer) send = sends.insert(send, {peer, 0});
        // The cap only prevents overflow: the job's own limit refuses far smaller sums.
        send->bytes = std::min(send->bytes + step->data.bytes, kForever);
      }
    }
    if (estimate != nullptr) estimate->end_block();
  }
  return sends;
}

std::shared_ptr<const Outline> Outlines::find(const std::string& algorithm,
                                              const Plan& plan) const {
  const auto entry = kept_.find({algorithm, plan.call, plan.protocol});
  if (entry == kept_.end()) return nullptr;
  for (const auto& [shape, outline] : entry->second) {
    if (shape->is_like(plan.shape)) return outline;
  }
  return nullptr;
}

// Calls with sizes for each pair seldom come twice, and their outlines are large.
void Outlines::keep(const std::string& algorithm, const Plan& plan,
                    std::shared_ptr<const Outline> outline) {
  constexpr std::size_t kShapesOfACall = 4;
  if (plan.call.op == Operation::all_to_all_v) return;
  std::deque<Kept>& shapes = kept_[{algorithm, plan.call, plan.protocol}];
  shapes.emplace_front(&plan.shape, std::move(outline));
  if (shapes.size() > kShapesOfACall) shapes.pop_back();
}

}  // namespace netweave
