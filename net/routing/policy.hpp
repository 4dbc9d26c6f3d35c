#pragma once

#include <functional>
#include <memory>
#include <span>

#include "core/settings.hpp"
#include "net/port.hpp"
#include "net/routing/routes.hpp"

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
  const Routes& routes;  // as they stand, which after a failure is not as they were built
};

// How often packets with the same header fields take different paths.
enum class Reordering : std::uint8_t { never, now_and_then, per_packet };

struct RoutingScheme {
  Reordering reordering = Reordering::never;
  std::function<std::unique_ptr<RoutingPolicy>(const SwitchView&)> create;
};

// The topology and its routes outlive the scheme.
using RoutingMaker = RoutingScheme (*)(const Settings&, const Topology&, const Routes&);

}  // namespace netweave
