#pragma once

#include <memory>
#include <vector>

#include "core/random.hpp"
#include "net/routing/policy.hpp"
#include "net/scheduled/protocol.hpp"

namespace netweave {

// Divides the bytes for each leaf among all links towards it, in the ratio of their weights. A
// packet stands for its cells and takes one link. Cells would not collide as whole packets do, so a
// link's turn also waits for its queue.
class Sprayer final : public RoutingPolicy {
 public:
  // `others` routes the packets that are not cells, such as those that switch programs make.
  Sprayer(SwitchContext context, ScheduledDomain& domain, std::unique_ptr<RoutingPolicy> others);

  PortId choose(const Packet& packet, std::span<const PortId> candidates, Time now) override;
  bool reaches(std::uint32_t target, Time now) { return spread_to(target, now).is_reachable; }

 private:
  struct Spread {
    Time valid_until = kNever;
    bool is_reachable = false;
    double latest_turn = 0;
    // By port. A turn is the bytes so far over the weight.
    std::vector<double> weights;
    std::vector<double> turns;
    // Added to the turns and drawn anew each time, so that no flow falls into step with a few
    // links.
    std::vector<float> jitters;
  };

  Spread& spread_to(std::uint32_t target, Time now);
  float draw_jitter();

  SwitchContext context_;
  ScheduledDomain& domain_;
  std::unique_ptr<RoutingPolicy> others_;
  Random random_;
  std::vector<std::unique_ptr<Spread>> spreads_;  // by target; each is made when first needed
};

}  // namespace netweave
