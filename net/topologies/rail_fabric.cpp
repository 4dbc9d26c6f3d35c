#include "net/topologies/rail_fabric.hpp"

#include <algorithm>
#include <numeric>

namespace netweave {
namespace {

// Cables are laid tier by tier from below, so each switch's down ports come first and in order.
class Drawing {
 public:
  Drawing(const RailShape& shape, const LinkSpec& link, const LinkSpec& uplink)
      : shape_(shape), link_(link), uplink_(uplink) {
    const std::int64_t planes = shape.wiring.planes;
    plan_.add_hosts(shape.hosts());
    for (std::int64_t nic = 0; shape.shared_pcie_rate && nic < nics(); ++nic)
      plan_.nodes.push_back({"pcie" + std::to_string(nic), false, std::string(kNicTier)});
    if (shape.has_nic_nodes()) first_nic_ = plan_.add_switches(std::string(kNicTier), nics());
    first_leaf_ = plan_.add_switches("leaf", planes * shape.leaves());
    first_spine_ = plan_.add_switches("spine", planes * shape.spines());
    first_core_ = plan_.add_switches("core", planes * shape.cores());
  }

  Blueprint finish() && {
    if (shape_.has_nic_nodes()) join_gpus_to_nics();
    for (std::int64_t plane = 0; plane < shape_.wiring.planes; ++plane) {
      join_nics_to_leaves(plane);
      join_switches(plane);
    }
    const NodeId first_scale_up = add_scale_up_fabrics(plan_, shape_.server);
    for (std::int64_t nic = 0; nic < nics() && shape_.wiring.is_rail_only; ++nic) {
      plan_.connect(first_nic_ + nic, first_scale_up + (nic / shape_.server.nics),
                    shape_.server.link);
    }
    if (!shape_.wiring.is_rail_only) halve_by_leaf();
    plan_.has_servers = true;
    plan_.routes_through_servers = shape_.wiring.is_rail_only;
    plan_.routes = [shape = shape_](const Topology& topology) {
      return rail_routes(topology, shape);
    };
    return std::move(plan_);
  }

 private:
  [[nodiscard]] std::int64_t nics() const { return shape_.servers * shape_.server.nics; }

  void bundle(std::int64_t lower, std::int64_t upper, std::int64_t links, const LinkSpec& spec) {
    for (std::int64_t i = 0; i < links; ++i) plan_.connect(lower, upper, spec);
  }

  // The narrowest cut keeps each leaf's hosts together, which a cut between servers need not.
  void halve_by_leaf() {
    std::vector<HostId>& half = plan_.bisection_half;
    half.resize(shape_.hosts());
    std::iota(half.begin(), half.end(), HostId{0});
    std::ranges::stable_sort(
        half, {}, [this](HostId host) { return shape_.group_of(host / shape_.gpus_per_nic()); });
    half.resize(half.size() / 2);
    std::ranges::sort(half);
  }

  // As fast as all of the NIC's ports, and with no delay of its own.
  void join_gpus_to_nics() {
    const Rate rate = std::min(link_.rate * shape_.ports_of_a_nic(), kFastestRate);
    for (std::int64_t gpu = 0; gpu < shape_.hosts(); ++gpu) {
      const std::int64_t nic = first_nic_ + (gpu / shape_.gpus_per_nic());
      const std::int64_t next = shape_.shared_pcie_rate ? nic - nics() : nic;
      plan_.nodes[nic].server = plan_.nodes[next].server =
          static_cast<std::uint32_t>(gpu / shape_.server.gpus);
      plan_.connect(gpu, next, {.rate = rate});
    }
    if (!shape_.shared_pcie_rate) return;
    for (std::int64_t nic = first_nic_; nic < first_nic_ + nics(); ++nic)
      plan_.connect(nic - nics(), nic, {.rate = std::max(*shape_.shared_pcie_rate, kSlowestRate)});
  }

  void join_nics_to_leaves(std::int64_t plane) {
    for (std::int64_t nic = 0; nic < nics(); ++nic) {
      if (shape_.wiring.is_rail_only && nic % shape_.server.nics != plane) continue;
      const std::int64_t leaf =
          first_leaf_ + (plane * shape_.leaves()) + (shape_.group_of(nic) * shape_.wiring.tors);
      for (std::int64_t tor = 0; tor < shape_.wiring.tors; ++tor) {
        bundle(first_nic_ + nic, leaf + tor, shape_.server.nic_ports, link_);
      }
    }
  }

  void join_switches(std::int64_t plane) {
    const std::int64_t leaves = first_leaf_ + (plane * shape_.leaves());
    const std::int64_t spines = first_spine_ + (plane * shape_.spines());
    const std::int64_t cores = first_core_ + (plane * shape_.cores());
    for (std::int64_t leaf = 0; leaf < shape_.leaves(); ++leaf) {
      const std::int64_t pod = leaf / shape_.wiring.tors / shape_.groups_per_pod;
      for (std::int64_t up = 0; up < shape_.spines_per_pod; ++up) {
        bundle(leaves + leaf, spines + (pod * shape_.spines_per_pod) + up, shape_.leaf_bundle,
               uplink_);
      }
    }
    for (std::int64_t spine = 0; spine < shape_.spines(); ++spine) {
      for (std::int64_t up = 0; up < shape_.cores_per_spine; ++up) {
        bundle(spines + spine,
               cores + (spine % shape_.spines_per_pod * shape_.cores_per_spine) + up,
               shape_.spine_bundle, uplink_);
      }
    }
  }

  const RailShape& shape_;
  LinkSpec link_;
  LinkSpec uplink_;
  Blueprint plan_;
  std::int64_t first_nic_ = 0;  // without NIC nodes, a host is its own NIC
  std::int64_t first_leaf_;
  std::int64_t first_spine_;
  std::int64_t first_core_;
};

}  // namespace

Blueprint draw_rails(const Settings& topology, const RailWiring& wiring) {
  return draw_rail_shape(topology, shape_rails(topology, wiring));
}

Blueprint draw_rail_shape(const Settings& topology, const RailShape& shape) {
  const auto count = [](std::int64_t value) { return static_cast<double>(value); };
  const double planes = count(shape.wiring.planes);
  const double hosts = count(shape.hosts());
  const double nic_nodes = shape.has_nic_nodes() ? count(shape.servers * shape.server.nics) : 0;
  check_fabric_size(
      topology,
      hosts + nic_nodes + count(shape.servers * shape.server.switches) +
          (planes * count(shape.leaves() + shape.spines() + shape.cores())),
      (count(shape.servers) * count(shape.server.scale_up_cables())) + nic_nodes +
          (planes * ((count(shape.servers * shape.rails * shape.slots_per_server) *
                      count(shape.wiring.tors * shape.server.nic_ports)) +
                     (count(shape.leaves()) * count(shape.spines_per_pod * shape.leaf_bundle)) +
                     (count(shape.spines()) * count(shape.cores_per_spine * shape.spine_bundle)))));
  const LinkSpec link = read_link(topology, "link");
  return Drawing(shape, link, read_uplink(topology, "uplink", link)).finish();
}

}  // namespace netweave
