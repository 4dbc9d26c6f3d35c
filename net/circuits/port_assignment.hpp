#pragma once

#include "net/circuits/circuit_model.hpp"
#include "net/circuits/circuit_table.hpp"

namespace netweave {

// A circuit between two optical ports, with all the times for which it is set.
struct PlacedCircuit {
  struct End {
    std::uint32_t block;
    std::uint32_t port;

    auto operator<=>(const End&) const = default;
  };

  End one;
  End other;
  std::vector<CircuitCable::Span> spans = {};
};

// Gives each circuit its ports, and leaves those alone that the setting before has too. It refuses
// the model in `circuits` if the schedule cannot be built.
std::vector<PlacedCircuit> assign_ports(const Settings& circuits, const CircuitSite& site,
                                        const CircuitSchedule& schedule);

}  // namespace netweave
