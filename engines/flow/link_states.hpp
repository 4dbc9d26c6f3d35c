#pragma once

#include <unordered_map>
#include <vector>

#include "engines/packet/world.hpp"

namespace netweave {

// The faults of some links, taken together.
struct Faults {
  std::uint64_t impairment = 0;  // equal for links with the same faults, and zero for none
  bool has_outage = false;       // a dead link or a dead end
  bool has_loss = false;         // of packets, at random
  bool has_brief_fault = false;  // which ends before a transport would have settled

  void add(const Faults& other) {
    impairment += other.impairment;
    has_outage |= other.has_outage;
    has_loss |= other.has_loss;
    has_brief_fault |= other.has_brief_fault;
  }
};

// What the faults make of the links, from one change to the next.
class LinkStates {
 public:
  struct State {
    Rate rate = 0;
    Faults faults = {};
  };

  explicit LinkStates(const World& world);

  [[nodiscard]] Time next_change() const;
  [[nodiscard]] Time last_change() const { return last_change_; }
  void advance(Time now);

  [[nodiscard]] State of(LinkId link) const;
  // The present faults, as if they lasted from time zero for ever.
  [[nodiscard]] const FaultPlan& frozen() const { return frozen_; }

 private:
  State& impaired(LinkId link);
  void add_circuits(const CircuitTable& circuits, Time now);

  const World& world_;
  std::vector<Time> changes_;  // the latest first
  Time last_change_ = 0;
  std::unordered_map<LinkId, State> impaired_;
  FaultPlan frozen_;
};

}  // namespace netweave
