#include "core/format.hpp"
#include "core/quantity.hpp"
#include "core/resolve.hpp"
#include "net/topologies/graph_builder.hpp"

namespace netweave {
namespace {

// `tier` is empty for hosts. A number gives that many nodes, named as in the built-in topologies.
void add_nodes(const Config& given, const std::string& tier, const std::string& path,
               GraphBuilder& builder) {
  const auto add = [&](const std::string& name, const Location& where) {
    builder.add_node(name, {name, tier.empty(), tier}, where);
  };
  if (given.is_list()) {
    for (const Config& name : given.children) add(name.text, name.where);
    return;
  }
  std::int64_t count = -1;
  try {
    count = parse_integer(given.text);
  } catch (const ValueError&) {  // NOLINT(bugprone-empty-catch): refused below, with both forms
  }
  if (count < 0 || count > kMostNodes) {
    throw InputError(given.where,
                     fmt::format("{}: expected a list of names, as [a, b], or a number up to {}",
                                 path, kMostNodes));
  }
  for (std::int64_t index = 0; index < count; ++index) {
    add((tier.empty() ? "host" : tier) + std::to_string(index), given.where);
  }
}

void add_link(const Config& link, const std::string& path, GraphBuilder& builder) {
  const Config* ends = link.is_map() ? link.find("between") : &link;
  if (ends == nullptr || !ends->is_list() || ends->children.size() != 2) {
    throw InputError(link.where, path + ": expected [a, b], or {between: [a, b], rate: 400Gbps}");
  }
  Config keys = link.is_map() ? link : Config::map(link.where);
  keys.erase("between");
  builder.add_link(ends->children[0].text, ends->children[1].text, keys);
}

Blueprint make(const Settings& settings) {
  const auto path_of = [&](std::string_view key) { return child_path(settings.path(), key); };
  GraphBuilder builder(settings);
  add_nodes(settings.raw("hosts"), "", path_of("hosts"), builder);
  const Config& switches = settings.raw("switches");
  if (switches.is_map()) {
    for (const Config& tier : switches.children) {
      if (tier.key.empty()) settings.fail("switches", "a tier needs a name");
      if (!tier.is_null()) add_nodes(tier, tier.key, path_of("switches." + tier.key), builder);
    }
  } else {
    add_nodes(switches, "switch", path_of("switches"), builder);
  }
  for (std::size_t index = 0; const Config& link : settings.raw("links").children) {
    add_link(link, path_of(fmt::format("links.{}", index++)), builder);
  }
  Blueprint plan = builder.finish(false);
  plan.may_need_channels = true;
  return plan;
}

const Registration<TopologyMaker> registration{
    {.category = "topology",
     .kind = "graph",
     .help = "Nodes and links as listed here, with routes along the shortest paths.",
     .parameters =
         {
             {"hosts", Type::any, "", "Their names, or how many; workloads count them from 0"},
             {"switches", Type::any, "0",
              "Their names, or how many, or either by tier, as {leaf: 4, spine: [a, b]}"},
             {"links", Type::any, "",
              "Each is [a, b], or {between: [a, b]} with keys of the section graph_link", "", true},
         }},
    make};

}  // namespace
}  // namespace netweave
