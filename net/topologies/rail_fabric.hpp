#pragma once

#include "net/topologies/server.hpp"
#include "net/topologies/sites.hpp"

// The Clos fabrics that clusters of servers are built from. The same NIC of a run of servers, a
// rail, goes to the same leaf.
namespace netweave {

struct RailWiring {
  std::int64_t planes = 1;  // separate fabrics, each with a port of every NIC
  std::int64_t tors = 1;    // leaves that a NIC is on, within a plane
  // Each rail is a fabric of its own, and traffic changes rail inside the sender's server.
  bool is_rail_only = false;
};

// The counts that follow from the settings. Those of switches are per plane.
struct RailShape {
  RailWiring wiring;
  ServerSpec server;
  std::int64_t servers = 0;
  std::int64_t rails = 0;             // within a plane
  std::int64_t slots_per_server = 0;  // its NICs on one leaf
  std::int64_t servers_per_leaf = 0;
  std::int64_t groups = 0;  // of `tors` leaves with the same NICs below them
  std::int64_t groups_per_pod = 0;
  std::int64_t pods = 1;
  std::int64_t spines_per_pod = 0;
  std::int64_t leaf_bundle = 0;  // links from a leaf to one spine
  std::int64_t cores_per_spine = 0;
  std::int64_t spine_bundle = 0;
  // Of a NIC that GPUs share, where its PCIe link is slower than its ports. That link then leads
  // from a PCIe switch.
  std::optional<Rate> shared_pcie_rate = {};

  [[nodiscard]] std::int64_t hosts() const { return servers * server.gpus; }
  [[nodiscard]] std::int64_t gpus_per_nic() const { return server.gpus / server.nics; }
  // A NIC is a node of its own only where packets can meet or turn in it.
  [[nodiscard]] bool has_nic_nodes() const { return wiring.is_rail_only || gpus_per_nic() > 1; }
  [[nodiscard]] std::int64_t ports_of_a_nic() const {
    return server.nic_ports * wiring.tors * (wiring.is_rail_only ? 1 : wiring.planes);
  }
  [[nodiscard]] std::int64_t leaves() const { return groups * wiring.tors; }
  [[nodiscard]] std::int64_t spines() const { return pods * spines_per_pod; }
  [[nodiscard]] std::int64_t cores() const { return spines_per_pod * cores_per_spine; }

  // Of NIC `nic`, counted over all servers.
  [[nodiscard]] std::int64_t group_of(std::int64_t nic) const {
    return (nic / server.nics / servers_per_leaf * rails) + (nic % server.nics % rails);
  }
  [[nodiscard]] std::int64_t slot_of(std::int64_t nic) const {
    return (nic / server.nics % servers_per_leaf * slots_per_server) +
           (nic % server.nics / rails % slots_per_server);
  }
};

// The keys of all these topologies, after `own`. They need a server, hence the fallback.
Model rail_model(std::string_view kind, std::string_view help, std::vector<Parameter> own);
inline constexpr Parameter kRailsKey{
    "rails", Type::integer, "auto",
    "Leaves that a server's NICs are spread over; auto is one a NIC, and 1 is a plain Clos", "1.."};

RailShape shape_rails(const Settings& topology, RailWiring wiring);
Blueprint draw_rails(const Settings& topology, const RailWiring& wiring);
Blueprint draw_rail_shape(const Settings& topology, const RailShape& shape);
std::unique_ptr<Routes> rail_routes(const Topology& topology, const RailShape& shape);

}  // namespace netweave
