#include "core/format.hpp"
#include "net/topologies/groups.hpp"

namespace netweave {
namespace {

Blueprint make(const Settings& settings) {
  if (settings.integer("k") % 2 != 0) settings.fail("k", "must be even");
  const std::uint32_t half = read_count(settings, "k") / 2;
  const std::uint32_t global_ports = read_count(settings, "global_links", half);
  const std::uint32_t pods = read_count(settings, "pods", global_ports + 1);
  if (pods > global_ports + 1) {
    settings.fail("pods",
                  fmt::format("can be at most {}, since ECMP needs each spine to have a link "
                              "to every other pod; raise global_links or use dragonfly_plus",
                              global_ports + 1));
  }
  return draw_groups(settings,
                     {.groups = pods,
                      .leaves = half,
                      .spines = half,
                      .hosts_per_leaf = half,
                      .usual_routing = "pod_adaptive"},
                     global_ports);
}

const Registration<TopologyMaker> registration{
    {.category = "topology",
     .kind = "fat_tree_pods",
     .help = "The pods of a fat-tree, of k^2/4 hosts each, joined by dragonfly links in place of "
             "the cores.",
     .parameters = with_group_link_keys({
         {"k", Type::integer, "", "Ports of a switch; even", "2..1024"},
         {"global_links", Type::integer, "auto", "Of each spine; auto is k/2", "1..32000"},
         {"pods", Type::integer, "auto", "Auto is the most: one more than global_links",
          "1..32000"},
     })},
    make};

}  // namespace
}  // namespace netweave
