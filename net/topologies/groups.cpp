#include "net/topologies/groups.hpp"

#include <array>

#include "core/format.hpp"
#include "net/topologies/halving.hpp"

namespace netweave {
namespace {

std::int64_t links_between_groups(const Settings& settings, const RouterGroup& shape,
                                  std::uint32_t global_ports) {
  if (shape.groups == 1) return 0;
  const std::int64_t ports = std::int64_t{shape.gateways()} * global_ports;
  const std::int64_t others = shape.groups - 1;
  if (ports < others) {
    settings.fail("global_links",
                  fmt::format("gives a group {} global links, too few for {} other groups; it must "
                              "be at least {}",
                              ports, others, divide_up(others, shape.gateways())));
  }
  settings.note("links_between_groups", std::to_string(ports / others));
  if (ports % others != 0) {
    settings.note("unused_global_ports_per_group", std::to_string(ports % others));
  }
  return ports / others;
}

void join_locally(Blueprint& plan, const RouterGroup& shape, NodeId first_leaf,
                  NodeId first_gateway, const LinkSpec& link) {
  for (std::uint32_t leaf = 0; leaf < shape.groups * shape.leaves; ++leaf) {
    const NodeId gateways = first_gateway + (leaf / shape.leaves * shape.gateways());
    const std::uint32_t from = shape.spines != 0 ? 0 : (leaf % shape.leaves) + 1;
    for (std::uint32_t gateway = from; gateway < shape.gateways(); ++gateway) {
      for (std::uint32_t copy = 0; copy < shape.parallel_links; ++copy) {
        plan.connect(first_leaf + leaf, gateways + gateway, link);
      }
    }
  }
}

// A group's first gateway has the most global links.
void check_ports(const RouterGroup& shape, std::int64_t copies) {
  const std::int64_t global = divide_up(copies * (shape.groups - 1), shape.gateways());
  const std::int64_t bundle = shape.parallel_links;
  if (shape.spines == 0) {
    check_port_count("switch0", shape.hosts_per_leaf + ((shape.leaves - 1) * bundle) + global);
  } else {
    check_port_count("leaf0", shape.hosts_per_leaf + (shape.spines * bundle));
    check_port_count("spine0", (shape.leaves * bundle) + global);
  }
}

// A group's global links lead to the next group, the one after and so on, and then round again. Its
// gateways take equal runs of them.
void join_globally(Blueprint& plan, const RouterGroup& shape, NodeId first_gateway,
                   std::int64_t copies, const LinkSpec& link) {
  const std::int64_t others = shape.groups - 1;
  const auto gateway = [&](std::int64_t group, std::int64_t copy, std::int64_t ahead) {
    const std::int64_t slot = (copy * others) + ahead - 1;
    return first_gateway + (group * shape.gateways()) +
           (slot * shape.gateways() / (copies * others));
  };
  for (std::int64_t group = 0; group < shape.groups; ++group) {
    for (std::int64_t ahead = 1; group + ahead < shape.groups; ++ahead) {
      for (std::int64_t copy = 0; copy < copies; ++copy) {
        plan.connect(gateway(group, copy, ahead),
                     gateway(group + ahead, copy, shape.groups - ahead), link);
      }
    }
  }
}

// The narrowest cut runs between the groups or through each of them.
std::vector<HostId> halve(const Blueprint& plan, const RouterGroup& shape, NodeId first_leaf) {
  const std::uint32_t leaves = shape.groups * shape.leaves;
  const auto order = [&](bool through_groups) -> RouterOrder {
    return [=](NodeId node) {
      const bool is_spine = node - first_leaf >= leaves;
      const std::uint32_t router = node - first_leaf - (is_spine ? leaves : 0);
      const std::uint32_t size = is_spine ? shape.spines : shape.leaves;
      if (through_groups && is_spine) return 0.0;
      const std::uint32_t rank =
          through_groups ? (router % size * shape.groups) + (router / size) : router;
      return (rank + 0.5) / (size * shape.groups);
    };
  };
  return narrowest_half(plan, std::array{order(false), order(true)});
}

}  // namespace

std::vector<Parameter> with_group_link_keys(std::vector<Parameter> own) {
  own.insert(own.end(),
             {{"uplink", Type::section, "{}", "The local links, within a group", "uplink"},
              {"parallel_links", Type::integer, "1", "Local links between two routers", "1..1024"},
              {"global_link", Type::section, "{}",
               "The links between groups; what it leaves out is as in uplink", "uplink"}});
  return own;
}

std::uint32_t read_count(const Settings& settings, std::string_view key, std::int64_t derived) {
  return static_cast<std::uint32_t>(settings.integer_or(key, derived));
}

Blueprint draw_groups(const Settings& settings, RouterGroup shape, std::uint32_t global_ports) {
  shape.parallel_links = read_count(settings, "parallel_links");
  const std::int64_t copies = links_between_groups(settings, shape, global_ports);
  const double groups = shape.groups;
  const double leaves = groups * shape.leaves;
  const double hosts = leaves * shape.hosts_per_leaf;
  const double local = leaves * (shape.spines != 0 ? shape.spines : (shape.leaves - 1) / 2.0);
  check_fabric_size(settings, hosts + leaves + (groups * shape.spines),
                    hosts + (local * shape.parallel_links) +
                        (static_cast<double>(copies) * groups * (groups - 1) / 2));
  check_ports(shape, copies);
  const LinkSpec link = read_link(settings, "link");
  const LinkSpec uplink = read_uplink(settings, "uplink", link);

  Blueprint plan;
  plan.routes = [shape](const Topology& topology) {
    return std::make_unique<GroupRoutes>(topology, shape);
  };
  plan.add_hosts(std::llround(hosts));
  const NodeId first_leaf =
      plan.add_switches(shape.spines != 0 ? "leaf" : "switch", std::llround(leaves));
  const NodeId first_gateway =
      shape.spines != 0 ? plan.add_switches("spine", std::int64_t{shape.groups} * shape.spines)
                        : first_leaf;
  for (HostId host = 0; host < first_leaf; ++host) {
    plan.connect(host, first_leaf + (host / shape.hosts_per_leaf), link);
  }
  join_locally(plan, shape, first_leaf, first_gateway, uplink);
  join_globally(plan, shape, first_gateway, copies, read_uplink(settings, "global_link", uplink));
  if (shape.groups == 1) settings.ignore("global_link", "there is only one group");
  plan.bisection_half = halve(plan, shape, first_leaf);
  return plan;
}

}  // namespace netweave
