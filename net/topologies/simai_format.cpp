#include <cctype>

#include "core/format.hpp"
#include "net/topologies/link_list.hpp"
#include "net/topologies/server.hpp"

namespace netweave {
namespace {

// The header's word is enough for the GPUs; an NVSwitch is in the server of those that it joins.
void assign_servers(Blueprint& plan, std::int64_t gpus_per_server) {
  std::int64_t rank = 0;
  for (NodeSpec& node : plan.nodes) {
    if (node.is_host) node.server = static_cast<std::uint32_t>(rank++ / gpus_per_server);
  }
  for (const Cable& cable : plan.cables) {
    for (const auto& [near, far] :
         {std::pair(cable.one, cable.other), std::pair(cable.other, cable.one)}) {
      NodeSpec& node = plan.nodes[near];
      if (node.tier != kScaleUpTier) continue;
      if (node.server == kNoId) node.server = plan.nodes[far].server;
      if (!plan.nodes[far].is_host || node.server != plan.nodes[far].server) {
        throw InputError(
            fmt::format("NVSwitch {} is joined to node {}, which is not a GPU of its server of {}",
                        near, far, gpus_per_server));
      }
    }
  }
  plan.has_servers = true;
}

void take_fabric(LinkList& words, const Settings& topology, Blueprint& plan) {
  const std::int64_t nodes = words.take_count();
  const std::int64_t gpus_per_server = words.take_count();
  const std::int64_t nvswitches = words.take_count();
  const std::int64_t switches = words.take_count();
  const std::int64_t cables = words.take_count();
  const std::string_view gpu_type = words.take();
  if (gpus_per_server == 0 || std::isalpha(static_cast<unsigned char>(gpu_type.front())) == 0) {
    throw ValueError("expected 'nodes gpus_per_server nvswitches switches links gpu_type'");
  }
  words.start(plan, topology, nodes, nvswitches + switches, cables);
  words.take_switches(plan, nvswitches, kScaleUpTier);
  words.take_switches(plan, switches, "switch");
  words.take_cables(plan, cables);
  try {
    assign_servers(plan, gpus_per_server);
  } catch (const InputError& error) {
    topology.fail("path", error.what());
  }
}

Blueprint read(const Settings& /*format*/, const Settings& topology, const TextFile& file) {
  return LinkList(file).read(topology, take_fabric);
}

const Registration<TopologyReader> registration{
    {.category = "topology_format",
     .kind = "simai",
     .help = "SimAI: as HPCC's, with servers and NVSwitches. Of topology.server it leaves only "
             "unit, latency and multicast."},
    read};

}  // namespace
}  // namespace netweave
