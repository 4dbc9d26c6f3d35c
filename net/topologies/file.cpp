#include "net/topologies/file.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "net/links/physical_layer.hpp"

namespace netweave {
namespace {

Blueprint make(const Settings& settings) {
  if (settings.section("format").kind() == "hpcc" && settings.text("path").ends_with(".graphml"))
    settings.fail("format", "is hpcc, but the file's name ends in .graphml; use format: graphml");
  Blueprint plan =
      settings.section("format").make<TopologyReader>(settings, TextFile(settings.file("path")));
  plan.may_need_channels = true;
  const LinkSpec model = describe_link(settings.section("link"), {});
  const auto is_described = [](const Cable& cable) { return cable.spec.makeup.is_described; };
  if (std::ranges::none_of(plan.cables, is_described)) {
    for (const char* key : {"rate", "delay"})
      settings.section("link").ignore(key, fmt::format("the file gives each link's {}", key));
  }
  settings.if_unread("hosts_per_switch", "only the format graphml adds hosts");
  if (plan.has_servers) settings.if_unread("server", "the file brings its own servers");
  for (auto& [one, other, spec] : plan.cables) {
    const std::uint32_t server = plan.nodes[one].server;
    const bool is_inside = server != kNoId && server == plan.nodes[other].server;
    if (!spec.makeup.is_described && !is_inside) spec = with_makeup_of(model, spec);
  }
  return plan;
}

const SectionRegistration formats{{
    .name = "topology_format",
    .help = "How a topology file is written.",
}};

const Registration<TopologyMaker> registration{
    {.category = "topology",
     .kind = "file",
     .help = "Read from a file, whose rates and delays win over topology.link.",
     .parameters =
         {
             {"path", Type::path, "", "The topology file"},
             {"format", Type::section, "hpcc", "How it is written", "topology_format"},
             {"hosts_per_switch", Type::integer, "unset",
              "Hosts to add to each switch of a GraphML file, whose nodes then need no kind",
              "0..32000"},
         }},
    make};

}  // namespace
}  // namespace netweave
