#include "net/topologies/file.hpp"

namespace netweave {
namespace {

Blueprint make(const Settings& settings) {
  return settings.section("format").make<TopologyReader>(settings, TextFile(settings.file("path")));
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
         }},
    make};

}  // namespace
}  // namespace netweave
