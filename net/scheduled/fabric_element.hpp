#pragma once

#include <memory>

#include "net/scheduled/sprayer.hpp"
#include "net/switch/switch.hpp"

namespace netweave {

// A switch of a scheduled fabric above the leaves, such as a Ramon. It only sprays cells.
class FabricElement : public Switch {
 public:
  FabricElement(Wiring wiring, const SwitchModel& model, const SwitchPlan& plan,
                const Routes& routes, const TrafficFacts& traffic, std::uint64_t seed,
                std::shared_ptr<ScheduledDomain> domain);

  void on_arrival(Arrival& arrival) override;
  void on_timer(Time now, std::uint8_t kind, std::uint32_t index) override;

 protected:
  // Ends the egress leaf's wait for a packet that will not come, one timeout from now. A timer at
  // that leaf would do the same, but could also run out on a packet that is only late.
  void give_up(const CellTag& tag);
  // `earliest` is raised to what the kernel needs. Returns when the cell arrives.
  Time post_cell(NodeId to, const ControlCell& cell, Time earliest);

  std::shared_ptr<ScheduledDomain> domain_;
  SwitchContext context_;
  Sprayer* sprayer_;
  Time now_ = 0;  // of the latest event

 private:
  void on_lost(const Packet& packet) final;

  Time last_timeout_ = 0;
};

}  // namespace netweave
