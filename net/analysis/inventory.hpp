#pragma once

#include <map>

#include "net/fabric_plan.hpp"

namespace netweave {

// What is bought by rate. An optical cable has one of the last three at each end.
enum class Component : std::uint8_t { switch_port, nic_port, copper, dsp, lpo, cpo };

// What a network is built from.
struct Inventory {
  // The switches of one tier, or the NICs.
  struct Devices {
    std::optional<Settings> part = {};  // with the keys price and watts
    bool is_infiniband = false;
    std::int64_t count = 0;
    double size = 0;  // of them all, in parts
    std::map<Rate, std::int64_t> ports = {};
  };

  std::int64_t hosts = 0;
  std::int64_t switches = 0;
  std::int64_t optical_cables = 0;
  std::int64_t assumed_cables = 0;  // of which neither the medium nor the length is known
  std::int64_t circuit_ports = 0;   // of optical circuit switches
  double fibre_metres = 0;
  std::map<std::pair<Component, Rate>, std::int64_t> components;
  std::map<std::string_view, Devices> tiers;  // by the names of kSwitchTiers
  Devices nics;

  [[nodiscard]] std::int64_t count(Component component) const;
};

Inventory take_inventory(const FabricPlan& fabric);

// Not a host, nor a NIC or scale-up switch inside a server.
bool is_switch(const Topology& network, NodeId node);
// One that is a node of its own, as where GPUs share it.
bool is_nic(const Topology& network, NodeId node);
// Not a link inside a server.
bool is_cable(const Topology& network, const Link& link);

}  // namespace netweave
