// Shpiner, Haramaty, Eliad, Zdornov, Gafni and Zahavi, "Dragonfly+: Low Cost Topology for Scaling
// Datacenters", HiPINEB 2017.
#include "net/topologies/groups.hpp"

namespace netweave {
namespace {

Blueprint make(const Settings& settings) {
  const std::uint32_t leaves = read_count(settings, "leaves_per_group");
  const std::uint32_t spines = read_count(settings, "spines_per_group", leaves);
  const std::uint32_t global_ports = read_count(settings, "global_links", leaves);
  return draw_groups(
      settings,
      {.groups = read_count(settings, "groups", (std::int64_t{spines} * global_ports) + 1),
       .leaves = leaves,
       .spines = spines,
       .hosts_per_leaf = read_count(settings, "hosts_per_leaf", spines)},
      global_ports);
}

const Registration<TopologyMaker> registration{
    {.category = "topology",
     .kind = "dragonfly_plus",
     .help =
         "Groups of leaves and spines, with global links between the spines of each two groups.",
     .parameters = with_group_link_keys({
         {"leaves_per_group", Type::integer, "", "Each is joined to every spine of its group",
          "1..32000"},
         {"spines_per_group", Type::integer, "auto", "Auto is as many as leaves", "1..32000"},
         {"hosts_per_leaf", Type::integer, "auto", "Auto is as many as a group's spines",
          "1..32000"},
         {"global_links", Type::integer, "auto",
          "Of each spine; auto is as many as a group's leaves", "1..32000"},
         {"groups", Type::integer, "auto",
          "Auto is the most that can be joined, with one link between each two", "1..1000000"},
     })},
    make};

}  // namespace
}  // namespace netweave
