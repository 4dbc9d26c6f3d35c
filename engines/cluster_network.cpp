#include "engines/cluster_network.hpp"

#include "core/random.hpp"
#include "net/topologies/server.hpp"

namespace netweave {
namespace {

// Returns the next node towards the network, or `node` itself if there is none.
NodeId next_outward(const FabricPlan& fabric, NodeId node) {
  const Topology& topology = fabric.topology();
  for (const Link& link : topology.links_from(node)) {
    if (!fabric.is_scale_up(link.dst) && !topology.is_host(link.dst)) return link.dst;
  }
  return node;
}

}  // namespace

Rate ClusterNetwork::host_rate(HostId host) const {
  const Topology& topology = cluster_.plan.topology();
  if (topology.links_from(host).empty()) settings().fail("", topology.name(host) + " has no link");
  const Rate rate = cluster_.plan.line_rate(host, true);
  return rate > 0 ? rate : topology.links_from(host).front().spec.rate;
}

HostPlace ClusterNetwork::place(HostId host) const {
  const FabricPlan& fabric = cluster_.plan;
  const auto nodes = fabric.topology().nodes();
  const std::uint32_t server = nodes[host].server;
  const NodeId next = next_outward(fabric, host);
  const bool has_nic_node = nodes[next].tier == kNicTier;
  std::uint32_t slot = 0;
  while (server != kNoId && slot < host && nodes[host - slot - 1].server == server) ++slot;
  return {.server = server == kNoId ? static_cast<std::uint32_t>(nodes.size()) + host : server,
          .nic = has_nic_node ? next : host,
          .leaf = has_nic_node ? next_outward(fabric, next) : next,
          .slot = slot};
}

// The seed derives from the name, so that a named workload keeps its traffic when others are added
// before it.
std::uint64_t ClusterNetwork::seed() const {
  return combine(mix(cluster_.scenario.integer("seed")), cluster_.workloads[workload_].name);
}

}  // namespace netweave
