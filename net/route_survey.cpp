#include "net/route_survey.hpp"

#include <algorithm>

#include "net/circuits/circuit_table.hpp"
#include "net/routing/group_routes.hpp"
#include "net/routing/regular_routes.hpp"

namespace netweave {
namespace {

void add_switch(RouteFacts& route, const SwitchModel& model) {
  route.trims |= model.trim_size != 0 && model.flow_control.lossless != 0xff;
  route.reorders |= model.routing.reordering != Reordering::never;
  route.sprays |= model.routing.reordering == Reordering::per_packet;
}

Time round_trip_of(const FabricPlan& fabric, const Link& link, Bytes bytes) {
  const Topology& network = fabric.network();
  const Time waits = is_circuit(network, link) ? network.circuits()->longest_waits() : 0;
  return waits + (2 * (link.spec.delay + fabric.latency_of(link.dst))) +
         time_for(bytes + (2 * link.spec.frame_overhead), link.spec.rate);
}

Time round_trip_along(const FabricPlan& fabric, std::span<const LinkId> route, Bytes bytes) {
  Time sum = 0;
  for (const LinkId link : route)
    sum += round_trip_of(fabric, fabric.network().links()[link], bytes);
  return sum;
}

}  // namespace

RouteFacts whole_network(const FabricPlan& fabric, Bytes bytes) {
  const Topology& network = fabric.network();
  RouteFacts route{.switches = std::max(0, fabric.most_hops() - 1)};
  const std::vector<LinkId> longest = fabric.network_routes().longest_route();
  route.round_trip = std::max<Time>(round_trip_along(fabric, longest, bytes), 1);
  if (!longest.empty()) {
    route.round_trip += fabric.entry_wait(network.links()[longest.front()].src,
                                          network.links()[longest.back()].dst);
  }
  for (const Link& link : network.links())
    route.slowest_link = std::min(route.slowest_link, link.spec.rate);
  for (const SwitchModel* model : fabric.switch_models()) add_switch(route, *model);
  for (const HostId host : network.hosts()) {
    route.nic.port_rate = std::max(route.nic.port_rate, fabric.line_rate(host, false));
    route.nic.total_rate = std::max(route.nic.total_rate, fabric.line_rate(host, true));
  }
  route.forks = route.nic.total_rate > route.nic.port_rate;
  route.nic.are_sprayed = route.forks && route.sprays;
  return route;
}

RouteFacts within_a_server(const FabricPlan& fabric, Bytes bytes) {
  const Link& link = *std::ranges::find_if(fabric.topology().links(), [&](const Link& each) {
    return fabric.topology().is_scale_up(each);
  });
  const int ports = fabric.most_scale_up_ports();
  return {
      .round_trip = std::max<Time>(2 * round_trip_of(fabric, link, bytes), 1),
      .slowest_link = link.spec.rate,
      .switches = 1,
      .forks = ports > 1,
      .nic = {.count = ports, .port_rate = link.spec.rate, .total_rate = ports * link.spec.rate}};
}

RouteSurvey::RouteSurvey(const FabricPlan& fabric)
    : fabric_(fabric),
      topology_(fabric.topology()),
      routes_(fabric.network_routes()),
      groups_(fabric.longest_detour() > 0 ? dynamic_cast<const GroupRoutes*>(&routes_) : nullptr),
      longest_route_(groups_ != nullptr ? routes_.longest_route() : std::vector<LinkId>()),
      round_trips_(topology_.links().size()) {}

void RouteSurvey::shrink() {
  onward_ = std::vector<Onward>();
  entered_ = std::vector<Entered>();
}

void RouteSurvey::prefer(std::unique_ptr<Routes> surviving) {
  surviving_ = std::move(surviving);
  ++epoch_;
}

// Hosts that are cut off still need constants, for the tries that they make.
std::span<const PortId> RouteSurvey::next_hops(NodeId node, HostId dst) const {
  if (surviving_) {
    if (const auto ports = surviving_->next_hops(node, dst); !ports.empty()) return ports;
  }
  return routes_.next_hops(node, dst);
}

RouteFacts RouteSurvey::facts(HostId src, HostId dst, Bytes bytes) {
  RouteFacts route = survey(src, dst, bytes).route;
  route.round_trip = round_trip(src, dst, bytes);
  if (route.switches > 1) route.switches = std::max(route.switches, fabric_.longest_detour() - 1);
  route.nic = fabric_.nic_ports(src, dst);
  return route;
}

Time RouteSurvey::round_trip(HostId src, HostId dst, Bytes bytes) {
  // A detour is as long between two routers that a global link joins as between any others.
  const Time of_detours =
      may_detour(src, dst) ? round_trip_along(fabric_, longest_route_, bytes) : 0;
  return std::max({survey(src, dst, bytes).route.round_trip, of_detours, Time{1}}) +
         fabric_.entry_wait(src, dst);
}

bool RouteSurvey::may_detour(HostId src, HostId dst) const {
  return groups_ != nullptr && groups_->group_of(src) != groups_->group_of(dst);
}

Time RouteSurvey::longest_beside(HostId src, HostId dst, Bytes bytes) {
  return survey(src, dst, bytes).longest_entered;
}

const RouteSurvey::Onward& RouteSurvey::survey(HostId src, HostId dst, Bytes bytes) {
  onward_.resize(topology_.nodes().size());
  if (dst != dst_ || bytes != bytes_) ++epoch_;
  dst_ = dst;
  bytes_ = bytes;
  return follow(src);
}

const RouteSurvey::Onward& RouteSurvey::follow(NodeId node) {
  if (onward_[node].epoch == epoch_) return onward_[node];
  Onward worst{.route = {}, .epoch = epoch_};
  RouteFacts& route = worst.route;
  std::span<const PortId> ports;
  if (node != dst_) ports = next_hops(node, dst_);
  route.forks = ports.size() > 1;
  if (route.forks && is_uniform()) ports = ports.first(1);
  for (const PortId port : ports) {
    const Link& link = topology_.links_from(node)[port];
    const Onward& rest = follow(link.dst);
    route.round_trip =
        std::max(route.round_trip, round_trip_of(fabric_, link, bytes_) + rest.route.round_trip);
    route.slowest_link = std::min({route.slowest_link, link.spec.rate, rest.route.slowest_link});
    route.switches = std::max(route.switches, rest.route.switches);
    route.forks |= rest.route.forks;
    route.trims |= rest.route.trims;
    route.reorders |= rest.route.reorders;
    route.sprays |= rest.route.sprays;
    worst.longest_entered = std::max(
        {worst.longest_entered, round_trips_[topology_.link_id(node, port)], rest.longest_entered});
  }
  if (!topology_.is_host(node)) {
    ++route.switches;
    add_switch(route, fabric_.model_of(node));
  }
  return onward_[node] = worst;
}

void RouteSurvey::enter(HostId src, HostId dst, Time round_trip) {
  // A large fabric has thousands of links between two hosts. Where all routes are alike, other
  // hosts of the same leaves have mostly entered them already, and then one route shows it.
  if (is_uniform()) {
    for (const auto& [near, far] : {std::pair(src, dst), std::pair(dst, src)})
      enter_up_to_leaves(near, far, round_trip);
    if (is_entered_on_first_route(src, dst, round_trip)) return;
  }
  entered_.resize(topology_.nodes().size());
  enter_from(src, dst, round_trip);
}

void RouteSurvey::enter_everywhere(Time round_trip) {
  for (Time& entered : round_trips_) entered = std::max(entered, round_trip);
  ++epoch_;
}

void RouteSurvey::enter_from(NodeId node, HostId dst, Time round_trip) {
  Entered& entered = entered_[node];
  if (node == dst || (entered.dst == dst && entered.round_trip >= round_trip)) return;
  entered = {dst, round_trip};
  for (const PortId port : next_hops(node, dst)) {
    const Link& link = topology_.links_from(node)[port];
    enter_on(link, round_trip);
    enter_from(link.dst, dst, round_trip);
  }
}

void RouteSurvey::enter_up_to_leaves(NodeId node, HostId dst, Time round_trip) {
  for (const PortId port : next_hops(node, dst)) {
    const Link& link = topology_.links_from(node)[port];
    enter_on(link, round_trip);
    if (link.dst != dst && topology_.is_in_server(link))
      enter_up_to_leaves(link.dst, dst, round_trip);
  }
}

void RouteSurvey::enter_on(const Link& link, Time round_trip) {
  Time& entered = round_trips_[topology_.link_id(link.src, link.src_port)];
  if (entered >= round_trip) return;
  entered = round_trips_[topology_.link_id(link.dst, link.dst_port)] = round_trip;
  ++epoch_;
}

bool RouteSurvey::is_entered_on_first_route(HostId src, HostId dst, Time round_trip) const {
  return std::ranges::all_of(first_route(topology_, routes_, src, dst),
                             [&](LinkId link) { return round_trips_[link] >= round_trip; });
}

}  // namespace netweave
