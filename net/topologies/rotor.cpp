#include "net/circuits/circuit_routes.hpp"
#include "net/circuits/optical_core.hpp"

namespace netweave {
namespace {

Blueprint make_rotor(const Settings& settings) {
  const auto racks = static_cast<std::uint32_t>(settings.integer("racks"));
  const std::int64_t hosts_per_rack = settings.integer("hosts_per_rack");
  const auto uplinks = static_cast<std::uint32_t>(settings.integer_or("uplinks", hosts_per_rack));
  const auto hosts = static_cast<double>(racks * hosts_per_rack);
  check_fabric_size(settings, hosts + racks, hosts);

  const LinkSpec link = read_link(settings, "link");
  Blueprint plan;
  plan.routes = [](const Topology& topology) { return block_routes(topology, "two_hop"); };
  plan.add_hosts(racks * hosts_per_rack);
  const NodeId first_leaf = plan.add_switches("leaf", racks);
  OpticalCore core{.site = {racks, uplinks},
                   .switches_at = [first_leaf](std::uint32_t rack, std::uint32_t /*port*/) {
                     return std::vector{first_leaf + rack};
                   }};
  for (HostId host = 0; host < first_leaf; ++host) {
    core.block_of.push_back(static_cast<std::uint32_t>(host / hosts_per_rack));
    plan.connect(host, first_leaf + core.block_of.back(), link);
  }
  for (std::uint32_t rack = 0; rack < racks; ++rack) core.block_of.push_back(rack);
  add_optical_core(plan, settings, std::move(core), link);
  return plan;
}

const Registration<TopologyMaker> rotor_topology{
    {.category = "topology",
     .kind = "rotor",
     .help = "Racks whose leaves are joined only by circuits, as in RotorNet and Opera.",
     .parameters =
         {
             {"racks", Type::integer, "", "Number of leaves", "2..512"},
             {"hosts_per_rack", Type::integer, "", "Hosts on each", "1..1024"},
             {"uplinks", Type::integer, "auto", "Optical ports of each; auto is one a host",
              "1..1024"},
             circuits_key("rotation"),
         }},
    make_rotor};

}  // namespace
}  // namespace netweave
