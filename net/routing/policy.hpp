#pragma once

#include <functional>
#include <memory>
#include <span>

#include "core/settings.hpp"
#include "net/port.hpp"
#include "net/topology.hpp"

namespace netweave {

// One switch's way of picking among equally short routes.
class RoutingPolicy {
 public:
  virtual ~RoutingPolicy() = default;
  // There are at least two candidates.
  virtual PortId choose(const Packet& packet, std::span<const PortId> candidates, Time now) = 0;
};

struct SwitchView {
  NodeId id;
  std::uint64_t seed;           // the scenario's
  std::span<const Port> ports;  // live for as long as the policy
  Bytes largest_packet;
};

struct RoutingScheme {
  // Whether packets with the same header fields may overtake each other.
  bool reorders = false;
  std::function<std::unique_ptr<RoutingPolicy>(const SwitchView&)> create;
};

// The topology outlives the scheme.
using RoutingMaker = RoutingScheme (*)(const Settings&, const Topology&);

}  // namespace netweave
