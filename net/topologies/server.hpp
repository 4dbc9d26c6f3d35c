#pragma once

#include <optional>

#include "net/topologies/blueprint.hpp"

namespace netweave {

inline constexpr std::string_view kScaleUpTier = "scale_up";
inline constexpr std::string_view kNicTier = "nic";

// GPUs, which are consecutive hosts, joined by a scale-up switch.
struct ServerSpec {
  std::int64_t gpus = 1;
  std::int64_t nics = 1;
  std::int64_t nic_ports = 1;
  LinkSpec link;  // from each GPU to the scale-up switch
};

// The factory of the category "server": the GPUs' link where the user gives none.
using ServerMaker = LinkSpec (*)(const Settings&);

// From `topology.server`; nothing when that is off.
std::optional<ServerSpec> read_server(const Settings& topology);
// Gives each server a scale-up switch, and returns the first.
NodeId add_scale_up_fabrics(Blueprint& plan, const ServerSpec& server);
// The same for a topology that knows nothing of servers.
void add_servers(Blueprint& plan, const Settings& topology);

}  // namespace netweave
