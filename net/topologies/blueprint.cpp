#include "net/topologies/blueprint.hpp"

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "net/links/physical_layer.hpp"

namespace netweave {
namespace {

const SectionRegistration topology_section{{
    .name = "topology",
    .help = "The nodes and links.",
    .parameters = {{"link", Type::section, "{}", "The hosts' links, and by default all others",
                    "link"},
                   {"server", Type::section, "off", "Groups the hosts into servers", "server"}},
}};

}  // namespace

NodeId Blueprint::add_hosts(std::int64_t count) {
  const auto first = static_cast<NodeId>(nodes.size());
  for (std::int64_t i = 0; i < count; ++i) nodes.push_back({"host" + std::to_string(i), true, {}});
  return first;
}

NodeId Blueprint::add_switches(const std::string& tier, std::int64_t count) {
  const auto first = static_cast<NodeId>(nodes.size());
  for (std::int64_t i = 0; i < count; ++i) nodes.push_back({tier + std::to_string(i), false, tier});
  return first;
}

LinkSpec read_link(const Settings& topology, std::string_view key) {
  return read_uplink(topology, key, {.delay = kMicrosecond});
}

LinkSpec read_uplink(const Settings& topology, std::string_view key, const LinkSpec& base) {
  const Settings link = topology.section(key);
  const LinkSpec spec = describe_link(link, base);
  if (!link.has("rate")) link.note("rate", format_rate(spec.rate));
  if (!link.has("delay") || link.time("delay") != spec.delay) {
    link.note("delay", format_time(spec.delay));
  }
  if (!link.has("medium") && spec.makeup.millimetres != 0) {
    link.note("medium", std::string(name_of(medium_of(spec))));
  }
  return spec;
}

void check_fabric_size(const Settings& topology, double nodes, double cables) {
  if (nodes > kMostNodes || cables > kMostCables) {
    topology.fail("", fmt::format("has {:.0f} nodes and {:.0f} cables; the limits are {} and {}",
                                  nodes, cables, kMostNodes, kMostCables));
  }
}

void check_link(const LinkSpec& spec) {
  if (spec.rate < kSlowestRate || spec.rate > kFastestRate) {
    throw ValueError(fmt::format("a link's rate must be from {} to {}", format_rate(kSlowestRate),
                                 format_rate(kFastestRate)));
  }
  if (spec.delay > kLongestDelay) {
    throw ValueError("a link's delay must be at most " + format_time(kLongestDelay));
  }
  if (spec.loss < 0 || spec.loss > 1) throw ValueError("a link's loss must be from 0 to 1");
}

}  // namespace netweave
