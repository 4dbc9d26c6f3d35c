#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "core/settings.hpp"
#include "net/links/port.hpp"
#include "net/routing/routes.hpp"
#include "net/switch/program.hpp"

namespace netweave {

class FlowHash;

// One switch's way of picking among routes.
class RoutingPolicy {
 public:
  virtual ~RoutingPolicy() = default;
  // There are at least two candidates.
  virtual PortId choose(const Packet& packet, std::span<const PortId> candidates, Time now) = 0;
  // Called instead, for every packet and with at least one candidate, where the scheme `steers`.
  // It may leave the candidates, but only a bounded number of times for one packet, and it must
  // then call the packet's note_detour().
  virtual PortId steer(Packet& packet, std::span<const PortId> candidates, Time now) {
    return candidates.size() == 1 ? candidates[0] : choose(packet, candidates, now);
  }
  // Not null if choose() always returns this hash's pick, so that it can be worked out ahead.
  [[nodiscard]] virtual const FlowHash* only_hash() const { return nullptr; }
};

struct SwitchView {
  NodeId id;
  std::uint64_t seed;           // its own, from the scenario's and its name
  std::span<const Port> ports;  // live for as long as the policy
  Bytes largest_packet;
  const Routes& routes;  // as they stand, which after a failure is not as they were built
};

// How often packets with the same header fields take different paths.
enum class Reordering : std::uint8_t { never, now_and_then, per_packet };

// The virtual channels that keep a lossless class free of deadlock.
struct Channels {
  int data = 1;
  int replies = 1;
  bool restart_in_each_dimension = false;

  bool operator==(const Channels&) const = default;
};

struct RoutingScheme {
  Reordering reordering = Reordering::never;
  std::function<std::unique_ptr<RoutingPolicy>(const SwitchView&)> create;
  // Unset on a direct network means those that any choice among the minimal routes needs.
  std::optional<Channels> channels = {};

  // A link's share of traffic with many entropies is in proportion to this. Unset means its rate.
  std::function<double(const Link&)> weight = {};

  // For a scheme that leaves the minimal routes.
  bool steers = false;
  int most_hops = 0;
  // The switches that all data between two hosts crosses while no link is down; none unless the
  // scheme fixes them.
  std::function<std::vector<NodeId>(HostId src, HostId dst)> fixed_route = {};

  // For a scheme that needs hooks, timers or header fields. It runs before any other program, and
  // may overrule the policy.
  ProgramScheme program = {};
  // Whether it works only if each leaf has it, as where leaves talk to each other.
  bool needs_all_leaves = false;
};

// The topology and its routes outlive the scheme.
using RoutingMaker = RoutingScheme (*)(const Settings&, const Topology&, const Routes&);

}  // namespace netweave
