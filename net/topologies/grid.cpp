#include "net/topologies/grid.hpp"

#include <ranges>

#include "net/routing/grid_routes.hpp"
#include "net/topologies/halving.hpp"

namespace netweave {
namespace {

using Dimension = GridShape::Dimension;

GridShape read_shape(const Settings& settings, GridLine line) {
  GridShape shape{{},
                  static_cast<std::uint32_t>(settings.integer("hosts_per_router")),
                  static_cast<std::uint32_t>(settings.integer("parallel_links"))};
  const std::vector<std::int64_t> sizes = settings.integers("dims");
  if (sizes.empty()) settings.fail("dims", "needs at least one dimension, as in [4, 4]");
  double routers = 1;
  double links = 0;
  int hops = 2;
  for (const std::int64_t size : sizes) {
    // Up to three routers in a ring are all neighbours.
    const Dimension dimension{static_cast<std::uint32_t>(size), static_cast<std::uint32_t>(routers),
                              line == GridLine::ring && size > 3};
    if (size > 1) shape.dimensions.push_back(dimension);
    if (size > 1) hops += dimension.is_ring ? static_cast<int>(size / 2) : 1;
    routers *= dimension.size;
    links += static_cast<double>(dimension.neighbours()) * shape.parallel_links;
    check_fabric_size(settings, routers * (shape.hosts_per_router + 1),
                      routers * (shape.hosts_per_router + (links / 2)));
  }
  check_port_count("switch0", shape.hosts_per_router + static_cast<std::int64_t>(links));
  // A smaller grid is checked once it is drawn, as swapped cables can shorten its routes.
  constexpr double kSlowToDraw = 100'000;
  if (routers > kSlowToDraw) check_route_length(hops);
  return shape;
}

// The routers in the order of this coordinate, and then of their numbers.
RouterOrder across(const Dimension& dimension, NodeId first, std::uint32_t routers) {
  return [=](NodeId node) {
    const std::uint32_t router = node - first;
    const std::uint32_t within = (router / dimension.stride / dimension.size * dimension.stride) +
                                 (router % dimension.stride);
    const std::uint32_t rank = (dimension.coordinate(router) * (routers / dimension.size)) + within;
    return (rank + 0.5) / routers;
  };
}

}  // namespace

std::vector<Parameter> grid_keys() {
  return {
      {"dims", Type::integer, "", "Routers along each dimension", "1..32000", true},
      {"hosts_per_router", Type::integer, "1", "Hosts on each router", "1..32000"},
      {"uplink", Type::section, "{}", "The links between routers", "uplink"},
      {"parallel_links", Type::integer, "1", "Links between two neighbours", "1..1024"},
  };
}

Blueprint draw_grid(const Settings& settings, GridLine line) {
  const GridShape shape = read_shape(settings, line);
  const LinkSpec link = read_link(settings, "link");
  const LinkSpec uplink = read_uplink(settings, "uplink", link);
  std::uint32_t routers = 1;
  for (const Dimension& dimension : shape.dimensions) routers *= dimension.size;

  Blueprint plan;
  plan.routes = [shape](const Topology& topology) {
    return std::make_unique<GridRoutes>(topology, shape);
  };
  plan.add_hosts(std::int64_t{routers} * shape.hosts_per_router);
  const NodeId first = plan.add_switches("switch", routers);
  for (HostId host = 0; host < first; ++host) {
    plan.connect(host, first + (host / shape.hosts_per_router), link);
  }
  for (const Dimension& dimension : shape.dimensions) {
    for (std::uint32_t router = 0; router < routers; ++router) {
      const std::uint32_t own = dimension.coordinate(router);
      const NodeId start = first + router - (own * dimension.stride);
      const std::uint32_t last = dimension.is_ring ? own + 1 : dimension.size - 1;
      for (std::uint32_t other = own + 1; other <= last; ++other) {
        for (std::uint32_t copy = 0; copy < shape.parallel_links; ++copy) {
          plan.connect(first + router, start + (other % dimension.size * dimension.stride), uplink);
        }
      }
    }
  }
  std::vector<RouterOrder> orders;
  for (const Dimension& dimension : shape.dimensions | std::views::reverse) {
    orders.push_back(across(dimension, first, routers));
  }
  plan.bisection_half = narrowest_half(plan, orders);
  return plan;
}

}  // namespace netweave
