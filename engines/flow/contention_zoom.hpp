#pragma once

#include "engines/flow/zoom.hpp"

namespace netweave {

// Under reuse, runs everything as packets while transfers contend, up to a quarter of a trial's
// hops in all. Brief encounters are then timed in place, and only lasting ones are left to trials.
// NOLINTNEXTLINE(misc-multiple-inheritance): the bases hold no state
class ContentionZoom final : public Coordinator, public StrandWatcher {
 public:
  // The network must have trials, and the zoom no span of its own.
  ContentionZoom(FluidNetwork& network, Zoom& zoom);

  [[nodiscard]] Time next_time() const override { return next_look_; }
  std::optional<StopCause> act(Time now) override;
  void on_new_speed(StrandId id) override;

 private:
  [[nodiscard]] bool is_contended(StrandId id) const;
  [[nodiscard]] bool can_begin(Time now) const;
  [[nodiscard]] bool is_over(Time now) const;

  FluidNetwork& network_;
  Zoom& zoom_;
  double hops_left_;
  bool is_open_ = false;  // for its own sake
  Time next_look_ = kForever;
  Time last_look_ = -kForever;
  Time last_contention_ = 0;
};

}  // namespace netweave
