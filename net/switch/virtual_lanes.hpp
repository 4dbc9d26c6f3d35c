#pragma once

#include <array>

#include "net/routing/graph_channels.hpp"
#include "net/switch/model.hpp"

namespace netweave {

// Virtual channels, mapped onto a link's eight lanes as InfiniBand maps service levels. A class's
// first channel is its own lane; a lossless class borrows the others from classes with no traffic.
class VirtualLanes {
 public:
  // Refuses the routing of a direct network when eight are too few.
  VirtualLanes(const SwitchModel& model, const TrafficFacts& traffic);

  [[nodiscard]] ClassMask borrowed() const { return borrowed_; }
  [[nodiscard]] ClassMask of_class(unsigned traffic_class) const { return lanes_[traffic_class]; }
  [[nodiscard]] ClassMask classes_of(ClassMask lanes) const {
    ClassMask classes = 0;
    for (unsigned rest = lanes; rest != 0; rest &= rest - 1) {
      classes |= class_bit(class_[std::countr_zero(rest)]);
    }
    return classes;
  }

  [[nodiscard]] bool change_at(NodeId node) const {
    return borrowed_ != 0 &&
           (graph_ != nullptr ? graph_->is_router(node) : direct_->is_router(node));
  }
  // A packet on its last channel stays there, as it can have to after a failure.
  [[nodiscard]] std::uint8_t after(std::uint8_t lane, NodeId node, PortId from, PortId to) const {
    const Turn turn = graph_ != nullptr ? graph_->turn(node, from, to, channel_[lane])
                                        : direct_->turn(node, from, to);
    if (turn == Turn::back) return next_[lane];
    return turn == Turn::to_host || (turn == Turn::to_next_dimension && restarts_) ? class_[lane]
                                                                                   : lane;
  }

 private:
  const DirectRoutes* direct_;
  const GraphChannels* graph_;
  std::array<std::uint8_t, kTrafficClasses> class_{};
  std::array<std::uint8_t, kTrafficClasses> channel_{};
  std::array<std::uint8_t, kTrafficClasses> next_{};
  std::array<ClassMask, kTrafficClasses> lanes_{};
  ClassMask borrowed_ = 0;
  bool restarts_ = false;
};

}  // namespace netweave
