#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <memory>
#include <vector>

#include "net/circuits/expected_traffic.hpp"
#include "net/links/nic_spec.hpp"
#include "net/routing/routes.hpp"
#include "net/switch/architecture.hpp"
#include "net/switch/model.hpp"
#include "net/switch/overrides.hpp"

namespace netweave {

struct Blueprint;

// The keys of switch.tiers.
inline constexpr auto kSwitchTiers =
    std::to_array<std::string_view>({"leaf", "spine", "core", kBorderTier});

// One step of the routes between two hosts, at its best.
struct Hop {
  Rate rate = 0;
  Time transit = 0;  // the link's delay and the far node's latency
  // How much of a packet the next hop has to wait for; 0 means all.
  Bytes cut_through = 0;
  Bytes cut_through_back = 0;  // the same for a packet that comes the other way
  Bytes overhead = 0;          // added to each packet
  int links = 1;               // at least
  bool is_single_link = true;
};

// The ports by which a NIC can reach one destination.
struct NicPorts {
  int count = 1;
  Rate port_rate = 0;  // of the fastest
  Rate total_rate = 0;
  bool are_sprayed = false;  // there are several, and the fabric routes packet by packet

  auto operator<=>(const NicPorts&) const = default;
};

// What is known of the fabric before any traffic is: its graph, routes and switch models.
class FabricPlan {
 public:
  FabricPlan(const Settings& topology, const Settings& switches,
             const std::vector<Settings>& faults = {}, const ExpectedTraffic& traffic = {});

  [[nodiscard]] const Topology& topology() const { return *topology_; }
  // The same without the servers' scale-up fabrics, unless traffic between servers crosses them.
  // Nodes and ports have the same numbers in both, but links do not.
  [[nodiscard]] const Topology& network() const { return network_ ? *network_ : *topology_; }
  // Between the hosts of network(), before any failure.
  [[nodiscard]] const Routes& network_routes() const { return *routes_; }
  // See Blueprint.
  [[nodiscard]] bool may_need_channels() const { return may_need_channels_; }
  [[nodiscard]] const std::vector<HostId>& bisection_half() const { return bisection_half_; }
  [[nodiscard]] bool has_scale_up() const { return server_routes_ != nullptr; }
  // These three need has_scale_up().
  [[nodiscard]] const Routes& server_routes() const { return *server_routes_; }
  [[nodiscard]] Bytes scale_up_unit() const { return scale_up_unit_; }
  [[nodiscard]] int most_scale_up_ports() const { return most_scale_up_ports_; }
  [[nodiscard]] bool is_scale_up(NodeId node) const;
  [[nodiscard]] bool share_a_server(HostId one, HostId other) const;
  // Of a host's fastest port into the network, or of them all.
  [[nodiscard]] Rate line_rate(HostId host, bool uses_all_ports) const;
  [[nodiscard]] const NicSpec& nic() const { return nic_; }
  // The rate to which PCIe holds a host, where that is below the rate of its ports.
  [[nodiscard]] std::optional<Rate> pcie_limit(HostId host) const;
  // The lower of those of two hosts in different servers.
  [[nodiscard]] std::optional<Rate> pcie_limit(HostId src, HostId dst) const;
  // The host's own, or those of the NIC node that it is behind. The hosts differ.
  [[nodiscard]] NicPorts nic_ports(HostId src, HostId dst) const;
  // The section "switch" itself, from which hosts take their side of the link.
  [[nodiscard]] const SwitchModel& host_model() const { return models_.front(); }
  [[nodiscard]] const SwitchModel& model_of(NodeId node) const {
    return models_[model_index_[node]];
  }
  // Null where each switch forwards by itself.
  [[nodiscard]] const SwitchArchitecture* architecture() const { return architecture_.get(); }
  // How long a packet of an idle fabric waits to be let in.
  [[nodiscard]] Time entry_wait(HostId src, HostId dst, unsigned traffic_class = 0) const {
    return architecture_ && !share_a_server(src, dst)
               ? architecture_->entry_wait(src, dst, traffic_class)
               : 0;
  }
  // One of kSwitchTiers; empty for a host, or a node in a server.
  [[nodiscard]] std::string_view tier_of(NodeId node) const;
  // Those of the tiers that exist.
  [[nodiscard]] std::vector<const SwitchModel*> switch_models() const;
  // Those that take effect during the run, in order of time.
  [[nodiscard]] std::span<const SwitchOverride> later_overrides() const { return later_overrides_; }
  // For the source's end of the link: a GPU's scale-up port follows the scale-up switch.
  [[nodiscard]] const SwitchModel& model_at(const Link& link) const;
  [[nodiscard]] Time latency_of(NodeId node) const;
  // How much of a packet from `link` the node needs before it can forward it; 0 means all, as it
  // must to check an encrypted one.
  [[nodiscard]] Bytes cut_through_at(NodeId node, const Link& link) const {
    return topology_->is_host(node) || link.spec.frame_overhead != 0 ? 0
                                                                     : model_of(node).cut_through;
  }

  // The product, over the tiers, of the highest ratio of a switch's bandwidth down to that up.
  // Only the links count that have a round trip, by link id.
  [[nodiscard]] double oversubscription(std::span<const Time> round_trips) const;
  // Of the longest route that a packet can take before any failure, detours included.
  [[nodiscard]] int most_hops() const { return std::max(routes_->most_hops(), longest_detour_); }
  // In hops; 0 where the routing keeps to the minimal routes.
  [[nodiscard]] int longest_detour() const { return longest_detour_; }
  // The longest that a watchdog takes to trip and restore; 0 without one.
  [[nodiscard]] Time watchdog_period() const;
  // No minimal route from `src` to `dst` is faster at any hop, or has less transit in all.
  [[nodiscard]] std::vector<Hop> best_hops(HostId src, HostId dst) const;

 private:
  void build(Blueprint blueprint);
  void find_levels();
  void assign_models(const Settings& switches);
  void apply_overrides(const Settings& switches);
  void check_leaves_routing() const;
  [[nodiscard]] std::uint32_t next_model() const {
    return static_cast<std::uint32_t>(models_.size());
  }
  void take_file_latencies();
  void add_nic_model(const Settings& switches);
  void add_scale_up_model(const Settings& topology, const Settings& switches);

  NicSpec nic_;
  std::unique_ptr<SwitchArchitecture> architecture_;
  std::optional<Rate> gpu_pcie_rate_;
  std::unique_ptr<Topology> topology_;
  std::unique_ptr<Topology> network_;
  std::unique_ptr<Routes> routes_;
  std::unique_ptr<Routes> server_routes_;
  const SwitchModel* scale_up_model_ = nullptr;
  Bytes scale_up_unit_ = 0;
  int most_scale_up_ports_ = 0;  // of one host
  int longest_detour_ = 0;
  bool may_need_channels_ = false;
  std::vector<HostId> bisection_half_;
  std::vector<std::uint8_t> level_;  // by node: hops from the nearest host
  std::deque<SwitchModel> models_;
  std::vector<std::uint32_t> model_index_;  // by node
  std::vector<SwitchOverride> later_overrides_;
};

}  // namespace netweave
