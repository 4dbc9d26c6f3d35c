#pragma once

#include <string>
#include <vector>

#include "core/settings.hpp"
#include "net/circuits/expected_traffic.hpp"
#include "net/routing/routes.hpp"
#include "net/topology.hpp"

namespace netweave {

// What a topology model draws.
struct Blueprint {
  std::vector<NodeSpec> nodes;
  std::vector<Cable> cables;
  RoutesMaker routes = shortest_path_routes;
  // Whether lossless traffic gets virtual channels, should its shortest paths form cycles.
  bool may_need_channels = false;
  // One side of the narrowest cut that halves the hosts; empty means the lower-numbered half.
  std::vector<HostId> bisection_half;

  // Whether it has drawn its servers itself, and whether `routes` cross their scale-up switches.
  bool has_servers = false;
  bool routes_through_servers = false;

  // Adds the cables that depend on the traffic, after all others, and sets `circuits`.
  std::function<void(Blueprint&, const ExpectedTraffic&)> draw_circuits;
  std::shared_ptr<const CircuitTable> circuits;

  // Each returns the id of the first node that it adds. Names count from 0: host0, leaf0.
  NodeId add_hosts(std::int64_t count);
  NodeId add_switches(const std::string& tier, std::int64_t count);
  void connect(std::int64_t one, std::int64_t other, const LinkSpec& spec) {
    cables.push_back({static_cast<NodeId>(one), static_cast<NodeId>(other), spec});
  }
};

using TopologyMaker = Blueprint (*)(const Settings&);

// The section "link" under `key`.
LinkSpec read_link(const Settings& topology, std::string_view key);
// The section "uplink" under `key`, whose missing values are those of `base`.
LinkSpec read_uplink(const Settings& topology, std::string_view key, const LinkSpec& base);
// Refuses a fabric beyond the limits, before any memory is spent on it.
void check_fabric_size(const Settings& topology, double nodes, double cables);
// For links read from files; throws a ValueError.
void check_link(const LinkSpec& spec);

}  // namespace netweave
