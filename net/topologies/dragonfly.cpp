// Kim, Dally, Scott and Abts, "Technology-Driven, Highly-Scalable Dragonfly Topology", ISCA 2008.
#include "net/topologies/groups.hpp"

namespace netweave {
namespace {

Blueprint make(const Settings& settings) {
  const std::uint32_t routers = read_count(settings, "routers_per_group");
  const std::int64_t balanced = divide_up(routers, 2);
  const std::uint32_t global_ports = read_count(settings, "global_links", balanced);
  return draw_groups(
      settings,
      {.groups = read_count(settings, "groups", (std::int64_t{routers} * global_ports) + 1),
       .leaves = routers,
       .hosts_per_leaf = read_count(settings, "hosts_per_router", balanced)},
      global_ports);
}

const Registration<TopologyMaker> registration{
    {.category = "topology",
     .kind = "dragonfly",
     .help = "Groups of routers that are all joined, with global links between each two groups.",
     .parameters = with_group_link_keys({
         {"routers_per_group", Type::integer, "", "The paper's a", "1..32000"},
         {"hosts_per_router", Type::integer, "auto", "The paper's p; auto is a/2", "1..32000"},
         {"global_links", Type::integer, "auto", "Of each router, the paper's h; auto is a/2",
          "1..32000"},
         {"groups", Type::integer, "auto", "Auto is the most that can be joined, ah + 1",
          "1..1000000"},
     })},
    make};

}  // namespace
}  // namespace netweave
