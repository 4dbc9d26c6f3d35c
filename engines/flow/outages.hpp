#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "engines/flow/strands.hpp"

namespace netweave {

// Times the strands whose packets go into a dead link, because the routes do not avoid it yet or
// cannot. What that costs depends on timeouts and on how the transport recovers, so such a strand
// runs as packets, while the faults and routes go on changing.
class Outages final : private EventHandler {
 public:
  // Without `trials`, such a strand simply waits until its routes work again. `resume` must put a
  // strand back on the links.
  Outages(Strands& strands, FluidFabric& fabric, Trials* trials, Scheduler& scheduler,
          std::function<void(StrandId)> resume)
      : strands_(strands),
        fabric_(fabric),
        trials_(trials),
        scheduler_(scheduler),
        resume_(std::move(resume)) {}

  // For a strand that is new, or at the start of an epoch. Returns whether it may move now.
  bool admit(StrandId id);
  void forget(StrandId id);
  [[nodiscard]] bool has_waits() const { return !waits_.empty(); }
  // How many strands will never move again, or not in this epoch.
  [[nodiscard]] std::size_t stuck() const { return stuck_; }
  // How many others wait for longer than a run may go without progress.
  [[nodiscard]] std::size_t silent() const { return silent_.size(); }
  [[nodiscard]] bool has_given_up(StrandId id) const;
  [[nodiscard]] Time last_giving_up() const { return last_giving_up_; }
  // Of the strands that have moved again, or will.
  [[nodiscard]] Time longest_wait() const { return longest_wait_; }

 private:
  struct Crossing {
    Time duration = kForever;
    double share = 0;  // of the transfer, that got through in that time
    bool is_all_left = false;
    bool is_silent = false;
    bool has_failed = false;  // at the end of its duration
  };
  struct Wait {
    Time until;          // it is off the links
    Time covered_until;  // its trial has seen the faults up to here
    bool has_failed = false;
    bool is_all_left = false;
  };

  Crossing crossing_of(const Strand& strand);
  Crossing run_trial(const Strand& strand, double left);
  void on_event(std::uint32_t id, std::uint32_t serial) override;

  Strands& strands_;
  FluidFabric& fabric_;
  Trials* trials_;
  Scheduler& scheduler_;
  std::function<void(StrandId)> resume_;
  std::unordered_map<StrandId, Wait> waits_;
  std::unordered_set<StrandId> silent_;
  std::size_t stuck_ = 0;
  Time last_giving_up_ = 0;
  Time longest_wait_ = 0;
  std::unordered_map<std::uint64_t, Crossing> crossings_;
};

}  // namespace netweave
