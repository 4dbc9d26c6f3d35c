#include "net/faults/fault.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"

namespace netweave {
namespace {

const SectionRegistration section{{
    .name = "fault",
    .help = "Something that goes wrong for a time.",
    .parameters =
        {
            {"at", Type::time, "0us", "When it begins"},
            {"until", Type::time, "never", "When it ends"},
        },
}};

std::vector<LinkId> pick_links(const Settings& settings, const Topology& topology) {
  const Config& ends = settings.raw("link");
  const bool is_one_way = settings.text("direction") == "forward";
  std::vector<LinkId> picked;
  if (ends.is_scalar() && lower_case(ends.text) == "all") {
    if (is_one_way || settings.has("parallel")) {
      settings.fail("link", "'direction' and 'parallel' need two node names, not 'all'");
    }
    for (LinkId link = 0; link < topology.links().size(); ++link) picked.push_back(link);
    return picked;
  }
  if (!ends.is_list() || ends.children.size() != 2) {
    settings.fail("link", "expected two node names, as [host3, switch0], or 'all'");
  }
  const NodeId one = find_node(settings, "link", topology, ends.children[0].text);
  const NodeId other = find_node(settings, "link", topology, ends.children[1].text);
  std::int64_t parallel = 0;
  for (const Link& link : topology.links_from(one)) {
    if (link.dst != other) continue;
    if (!settings.has("parallel") || settings.integer("parallel") == parallel) {
      picked.push_back(topology.link_id(one, link.src_port));
      if (!is_one_way) picked.push_back(topology.link_id(other, link.dst_port));
    }
    ++parallel;
  }
  if (parallel == 0) {
    settings.fail("link",
                  fmt::format("no link joins {} and {}", topology.name(one), topology.name(other)));
  }
  if (picked.empty()) settings.fail("parallel", fmt::format("must be below {}", parallel));
  return picked;
}

}  // namespace

Period read_period(const Settings& fault) {
  const Period period{fault.time("at"), fault.has("until") ? fault.time("until") : kForever};
  if (period.until <= period.from) fault.fail("until", "must be later than 'at'");
  return period;
}

std::vector<Parameter> with_link_keys(std::vector<Parameter> own) {
  own.insert(own.end(),
             {{"link", Type::any, "", "Two node names, as [host3, switch0], or all"},
              {"direction", Type::choice, "both", "Forward is from the first node to the second",
               "both forward"},
              {"parallel", Type::integer, "unset",
               "Which of several links between the two, from 0; by default all", "0.."}});
  return own;
}

void add_to_links(const Settings& settings, const Topology& topology, LinkFault fault,
                  FaultPlan& plan) {
  fault.period = read_period(settings);
  for (const LinkId link : pick_links(settings, topology)) {
    fault.link = link;
    plan.links.push_back(fault);
  }
}

HostId find_host(const Settings& settings, const Topology& topology) {
  const std::string& text = settings.text("host");
  const bool is_number = text.find_first_not_of("0123456789") == std::string::npos;
  // A number counts as workloads do, whatever the hosts are called.
  constexpr std::size_t kMostDigits = 9;
  if (is_number && !text.empty() && text.size() <= kMostDigits) {
    const auto id = static_cast<NodeId>(std::stoul(text));
    if (id < topology.nodes().size() && topology.is_host(id)) return id;
  }
  const NodeId node = find_node(settings, "host", topology, is_number ? "host" + text : text);
  if (!topology.is_host(node)) settings.fail("host", fmt::format("{} is not a host", text));
  return node;
}

NodeId find_node(const Settings& settings, std::string_view key, const Topology& topology,
                 const std::string& name) {
  if (const auto node = topology.find(name)) return *node;
  std::vector<std::string> ranges;
  const auto nodes = topology.nodes();
  constexpr std::size_t kMostRanges = 6;
  for (auto first = nodes.begin(); first != nodes.end() && ranges.size() < kMostRanges;) {
    const auto past = std::find_if(first, nodes.end(),
                                   [&](const NodeSpec& node) { return node.tier != first->tier; });
    ranges.push_back(past == first + 1 ? first->name : first->name + " to " + (past - 1)->name);
    first = past;
  }
  settings.fail(key, fmt::format("there is no node '{}'; there are {}", name, join(ranges, ", ")));
}

}  // namespace netweave
