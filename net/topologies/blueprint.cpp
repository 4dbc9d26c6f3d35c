#include "net/topologies/blueprint.hpp"

#include "core/format.hpp"
#include "core/quantity.hpp"

namespace netweave {
namespace {

const SectionRegistration topology_section{{
    .name = "topology",
    .help = "The nodes and links.",
    .parameters = {{"link", Type::section, "{}", "The hosts' links, and by default all others",
                    "link"}},
}};

const SectionRegistration link_section{{
    .name = "link",
    .help = "A full-duplex link.",
    .parameters =
        {
            {"rate", Type::rate, "100Gbps", "In each direction", "1Mbps..100Tbps"},
            {"delay", Type::time, "1us", "One way", "0..10s"},
        },
}};

const SectionRegistration uplink_section{{
    .name = "uplink",
    .help = "A link between switches.",
    .parameters =
        {
            {"rate", Type::rate, "auto", "By default that of topology.link", "1Mbps..100Tbps"},
            {"delay", Type::time, "auto", "By default that of topology.link", "0..10s"},
        },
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
  const Settings link = topology.section(key);
  return {link.rate("rate"), link.time("delay")};
}

LinkSpec read_uplink(const Settings& topology, std::string_view key, const LinkSpec& base) {
  const Settings link = topology.section(key);
  return {link.rate_or("rate", base.rate), link.time_or("delay", base.delay)};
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
