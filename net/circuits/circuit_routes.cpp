#include "net/circuits/circuit_routes.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/format.hpp"

namespace netweave {
namespace {

// While new circuits are dark, packets keep to the lit ones. Only where those do not reach do they
// wait for a dark one.
class RoutesInTheDark final : public Routes {
 public:
  RoutesInTheDark(std::unique_ptr<Routes> lit, std::unique_ptr<Routes> set)
      : lit_(std::move(lit)), set_(std::move(set)) {}

  [[nodiscard]] std::span<const PortId> next_hops(NodeId node, HostId dst) const override {
    const std::span<const PortId> ports = lit_->next_hops(node, dst);
    return ports.empty() ? set_->next_hops(node, dst) : ports;
  }
  [[nodiscard]] std::vector<LinkId> longest_route() const override { return set_->longest_route(); }
  [[nodiscard]] int most_hops() const override {
    return std::max(lit_->most_hops(), set_->most_hops());
  }
  [[nodiscard]] bool is_uniform() const override { return false; }

 private:
  std::unique_ptr<Routes> lit_;
  std::unique_ptr<Routes> set_;
};

class BlockRoutes final : public CircuitRoutes {
 public:
  BlockRoutes(const Topology& topology, std::string_view usual_routing)
      : CircuitRoutes(topology), usual_routing_(usual_routing) {
    for (const Link& link : topology.links()) {
      const NodeSpec& far = topology.nodes()[link.dst];
      ways_.push_back(table_.find(link) != nullptr          ? Way::across
                      : link.dst > link.src                 ? Way::up
                      : far.is_host || far.tier == kNicTier ? Way::to_host
                                                            : Way::down);
    }
    for (NodeId node = 0; table_.optical_ports[node] == 0; ++depth_)
      node = topology.links_from(node).back().dst;
  }

  [[nodiscard]] Turn turn(NodeId node, PortId from, PortId to) const override {
    const Way out = ways_[topology_.link_id(node, to)];
    if (out == Way::to_host) return Turn::to_host;
    return out != Way::down && ways_[topology_.link_id(node, from)] >= Way::up ? Turn::back
                                                                               : Turn::onward;
  }
  // One for each circuit of a route. A second serves the way round a dark or failed circuit.
  [[nodiscard]] int minimal_channels() const override {
    return std::max(table_.first_host.size() > 2 ? 2 : 1, most_settled_hops_ - (2 * depth_));
  }
  [[nodiscard]] std::string_view usual_routing() const override { return usual_routing_; }

 private:
  enum class Way : std::uint8_t { to_host, down, up, across };

  std::string_view usual_routing_;
  std::vector<Way> ways_;  // by link
  int depth_ = 0;          // hops from a host to its circuits
};

void check_tables_fit(const Topology& topology, const CircuitTable& table) {
  constexpr double kMostEntries = 5e8;
  constexpr std::size_t kMostChanges = 2000;
  const auto switches = static_cast<double>(topology.nodes().size() - topology.hosts().size());
  if (table.changes.size() <= kMostChanges &&
      static_cast<double>(table.changes.size()) * switches * switches <= kMostEntries)
    return;
  table.settings.fail("", fmt::format("{} changes of the circuits of {} switches need too many "
                                      "routes; list fewer phases",
                                      table.changes.size(), switches));
}

}  // namespace

CircuitRoutes::CircuitRoutes(const Topology& topology)
    : DirectRoutes(topology, 0),
      table_(*topology.circuits()),
      over_all_(shortest_path_routes(topology)) {
  if (table_.changes.empty()) {
    consider_longest(over_all_->longest_route());
    most_settled_hops_ = over_all_->most_hops();
    return;
  }
  check_tables_fit(topology, table_);
  const std::vector<bool> none(topology.links().size());
  healthy_.push_back(routes_at(0, none));
  for (const Time change : table_.changes) healthy_.push_back(routes_at(change, none));
  for (const auto& routes : healthy_) {
    consider_longest(routes->longest_route());
    if (dynamic_cast<const RoutesInTheDark*>(routes.get()) == nullptr)
      most_settled_hops_ = std::max(most_settled_hops_, routes->most_hops());
  }
}

std::shared_ptr<const Routes> CircuitRoutes::routes_at(Time now, std::vector<bool> is_down) const {
  std::vector<bool> is_dark = is_down;
  for (const CircuitCable& cable : table_.cables) {
    const CircuitCable::Span span = table_.span_after(cable, now);
    for (const CircuitCable::End& end : {cable.one, cable.other}) {
      if (span.set > now) is_down[topology_.link_id(end.node, end.port)] = true;
      if (span.lit > now) is_dark[topology_.link_id(end.node, end.port)] = true;
    }
  }
  if (is_dark == is_down) return surviving_routes(topology_, std::move(is_down));
  return std::make_shared<RoutesInTheDark>(surviving_routes(topology_, std::move(is_dark)),
                                           surviving_routes(topology_, std::move(is_down)));
}

std::shared_ptr<const Routes> CircuitRoutes::rerouted(const Topology& network, Time now,
                                                      std::vector<bool> is_down) const {
  if (table_.changes.empty()) return Routes::rerouted(network, now, std::move(is_down));
  if (std::ranges::count(is_down, true) > 0) return routes_at(now, std::move(is_down));
  return healthy_[std::ranges::upper_bound(table_.changes, now) - table_.changes.begin()];
}

std::unique_ptr<Routes> block_routes(const Topology& topology, std::string_view usual_routing) {
  return std::make_unique<BlockRoutes>(topology, usual_routing);
}

// A ring's dateline is its circuit that leads up to a cube of no higher number.
SliceRoutes::SliceRoutes(const Topology& topology, std::span<const std::int64_t> cube)
    : CircuitRoutes(topology), ports_(topology.links().size()) {
  for (const Link& link : topology.links()) {
    if (topology.is_host(link.src) || topology.is_host(link.dst)) continue;
    RingPort& port = ports_[topology.link_id(link.src, link.src_port)];
    if (const CircuitCable* cable = table_.find(link)) {
      port = {static_cast<std::uint8_t>((cable->one.optical_port / 2) + 1),
              cable->one.node == link.src, cable->other.node < cable->one.node};
      continue;
    }
    port.leads_up = link.dst > link.src;
    const std::int64_t step = std::abs(std::int64_t{link.dst} - link.src);
    for (std::int64_t stride = 1; stride <= step;) stride *= cube[port.dimension++];
  }
}

Turn SliceRoutes::turn(NodeId node, PortId from, PortId to) const {
  const RingPort& in = ports_[topology_.link_id(node, from)];
  const RingPort& out = ports_[topology_.link_id(node, to)];
  if (out.dimension == 0) return Turn::to_host;
  if (out.dimension > in.dimension) return Turn::to_next_dimension;
  const bool goes_on = out.dimension == in.dimension && out.leads_up != in.leads_up;
  return goes_on && !in.is_dateline ? Turn::onward : Turn::back;
}

}  // namespace netweave
