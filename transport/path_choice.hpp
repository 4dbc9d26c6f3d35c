#pragma once

#include <memory>

#include "net/fabric_plan.hpp"
#include "transport/connection.hpp"

namespace netweave {

// Modulo the number of ports that lead to the other end, the one that the connection takes.
std::uint32_t port_turn(const Connection& connection, const ConnectionTable& table,
                        const FabricPlan& fabric);
// Makes the selector that gives the connection's packets their entropy.
std::unique_ptr<PathSelector> paths_for(const Connection& connection, const ConnectionTable& table,
                                        const FabricPlan& fabric, int nic_ports);

}  // namespace netweave
