#pragma once

#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "net/faults/impairment.hpp"
#include "net/scheduled/layout.hpp"

namespace netweave {

// How much of the way to each leaf is left behind each port, once the fabric has learnt of its
// faults. Cells are sprayed in that ratio, so a spine that has lost one of its links to a leaf gets
// less for that leaf, and its other links are not overrun. Any thread may ask.
class Reachability {
 public:
  // A fault is known `delay` after it begins and ends, or from the start if it begins then.
  Reachability(const ScheduledLayout& layout, std::span<const LinkFault> faults, Time delay);

  // The answers below stay the same until then.
  [[nodiscard]] Time next_change(Time now) const;
  // Returns whether the target can be reached at all.
  bool weigh_ports(NodeId node, std::uint32_t target, Time now, std::vector<double>& by_port);
  [[nodiscard]] bool is_up(NodeId node, PortId port, Time now) const;

 private:
  struct Known {
    Period period;
    Rate rate;  // 0 while the link is down
  };

  [[nodiscard]] double rate_of(const Link& link, Time now) const;
  double weigh(NodeId node, std::uint32_t target, std::vector<double>& by_port);
  float share_left(NodeId node, std::uint32_t target);

  const ScheduledLayout& layout_;
  const Topology& topology_;
  std::multimap<LinkId, Known> known_;
  std::vector<bool> has_faults_;  // by node, on a link from it
  std::vector<Time> changes_;     // ascending

  std::mutex mutex_;
  Time now_ = kNever;                       // for which `shares_` holds
  std::vector<std::vector<float>> shares_;  // by target, then by switch
};

}  // namespace netweave
