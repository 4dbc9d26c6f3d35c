#include "transport/path_choice.hpp"

#include "transport/paths/on_one_port.hpp"

namespace netweave {

// Queue pairs take a NIC's ports in turn, as under the queue affinity of a bonded ConnectX. So do
// the GPUs of a server, which may share a NIC.
std::uint32_t port_turn(const Connection& connection, const ConnectionTable& table,
                        const FabricPlan& fabric) {
  const std::uint32_t server = fabric.topology().nodes()[connection.src].server;
  const auto first =
      static_cast<std::uint16_t>(combine(table.seed, server == kNoId ? connection.src : server));
  return first + connection.src + connection.serial;
}

std::unique_ptr<PathSelector> paths_for(const Connection& connection, const ConnectionTable& table,
                                        const FabricPlan& fabric, int nic_ports) {
  const PathScheme& scheme = table.profile_of(connection).paths;
  std::unique_ptr<PathSelector> paths =
      scheme.create(Random(table.seed, combine(connection.src, connection.serial), "paths"));
  paths->on_open(connection.src);
  if (nic_ports == 1 || scheme.sprays) return paths;
  return std::make_unique<OnOnePort>(std::move(paths),
                                     port_turn(connection, table, fabric) % nic_ports, nic_ports);
}

}  // namespace netweave
