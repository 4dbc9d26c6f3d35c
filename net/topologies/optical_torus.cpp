#include "net/circuits/circuit_routes.hpp"
#include "net/circuits/optical_core.hpp"

namespace netweave {
namespace {

// The routers of one cube on a face, counted within the cube.
std::vector<NodeId> face_of(std::span<const std::int64_t> cube, std::int64_t routers,
                            std::uint32_t face) {
  std::int64_t stride = 1;
  for (const std::int64_t side : cube.first(face / 2)) stride *= side;
  const std::int64_t side = cube[face / 2];
  std::vector<NodeId> found;
  for (NodeId router = 0; router < routers; ++router) {
    if (router / stride % side == (face % 2 == 0 ? 0 : side - 1)) found.push_back(router);
  }
  return found;
}

Blueprint make_optical_torus(const Settings& settings) {
  constexpr std::size_t kMostDimensions = 6;
  const std::vector<std::int64_t> cube = settings.integers("cube");
  if (cube.empty() || cube.size() > kMostDimensions)
    settings.fail("cube", "needs one to six dimensions, as in [4, 4, 4]");
  const auto cubes = static_cast<std::uint32_t>(settings.integer("cubes"));
  const std::int64_t hosts_per_router = settings.integer("hosts_per_router");
  std::int64_t size = 1;
  for (const std::int64_t side : cube) size *= side;
  const double routers = static_cast<double>(size) * cubes;
  check_fabric_size(settings, routers * static_cast<double>(hosts_per_router + 1),
                    routers * static_cast<double>(hosts_per_router + std::ssize(cube)));

  const LinkSpec link = read_link(settings, "link");
  const LinkSpec uplink = read_uplink(settings, "uplink", link);
  Blueprint plan;
  plan.routes = [cube](const Topology& topology) {
    return std::make_unique<SliceRoutes>(topology, cube);
  };
  plan.add_hosts(size * cubes * hosts_per_router);
  const NodeId first = plan.add_switches("switch", size * cubes);
  OpticalCore core{.site = {cubes, static_cast<std::uint32_t>(2 * cube.size()), cube},
                   .switches_at = [=](std::uint32_t block, std::uint32_t face) {
                     std::vector<NodeId> found = face_of(cube, size, face);
                     for (NodeId& node : found) node += first + static_cast<NodeId>(block * size);
                     return found;
                   }};
  for (HostId host = 0; host < first; ++host) {
    plan.connect(host, first + (host / hosts_per_router), link);
    core.block_of.push_back(static_cast<std::uint32_t>(host / hosts_per_router / size));
  }
  for (std::int64_t router = 0; router < size * cubes; ++router) {
    core.block_of.push_back(static_cast<std::uint32_t>(router / size));
    std::int64_t stride = 1;
    for (const std::int64_t side : cube) {
      if (router / stride % side < side - 1)
        plan.connect(first + router, first + router + stride, uplink);
      stride *= side;
    }
  }
  add_optical_core(plan, settings, std::move(core), uplink);
  return plan;
}

const Registration<TopologyMaker> optical_torus_topology{
    {.category = "topology",
     .kind = "optical_torus",
     .help = "Cubes of routers whose faces are joined by circuits, as in TPU v4. Hosts are "
             "numbered cube by cube.",
     .parameters =
         {
             {"cubes", Type::integer, "", "Number of cubes", "1..512"},
             {"cube", Type::integer, "[4, 4, 4]", "Routers along each dimension of one", "2..64",
              true},
             {"hosts_per_router", Type::integer, "1", "Hosts on each router", "1..1024"},
             {"uplink", Type::section, "{}", "The links within a cube", "uplink"},
             circuits_key("slices"),
         }},
    make_optical_torus};

}  // namespace
}  // namespace netweave
