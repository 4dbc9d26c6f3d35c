#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "engines/flow/fluid_fabric.hpp"

namespace netweave {

// Follows messages from their NICs into a fabric's VOQs. Without a window or a congestion control,
// a NIC sends its messages in turn, however slowly some leave their VOQs. So the others do not get
// what those cannot use, as they would under max-min fairness.
class Injections {
 public:
  struct Ticket {
    ResourceId nic;
    double last_turn;
  };

  explicit Injections(const FluidFabric& fabric) : fabric_(fabric) {}

  // Returns nothing for a message that something holds back at its NIC.
  std::optional<Ticket> add(const Transfer& message, Time now);
  // Until its last byte has left the NIC, if no others come.
  double time_left(const Ticket& ticket, Time now);

 private:
  // A *turn* is the bytes that a queue pair has sent if it has always had some.
  struct Nic {
    double rate = 0;
    double turn = 0;
    Time at = 0;
    std::int64_t queue_pairs = 0;
    std::multimap<double, std::int64_t> endings;  // by last turn, a message's queue pairs

    void advance(Time now);
  };

  const FluidFabric& fabric_;
  std::unordered_map<ResourceId, Nic> nics_;
};

}  // namespace netweave
