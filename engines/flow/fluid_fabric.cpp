#include "engines/flow/fluid_fabric.hpp"

#include <algorithm>
#include <utility>

namespace netweave {
namespace {

// The rate on the wire to which its hosts' PCIe holds a link, as an even share.
double pcie_share(const World& world, LinkId id) {
  const FabricPlan& plan = world.plan;
  const Link& link = plan.topology().links()[id];
  double most = kFastestRate;
  for (const NodeId end : {link.src, link.dst}) {
    if (!plan.topology().is_host(end) || plan.topology().is_scale_up(link)) continue;
    const std::optional<Rate> limit = plan.pcie_limit(end);
    if (!limit) continue;
    const TransportFacts& facts = world.traffic.transports().longest(0).facts;
    most = std::min(most, static_cast<double>(*limit) * static_cast<double>(link.spec.rate) /
                              static_cast<double>(plan.line_rate(end, true)) *
                              static_cast<double>(facts.packet) / static_cast<double>(facts.mtu));
  }
  return most;
}

}  // namespace

FluidFabric::FluidFabric(const World& world)
    : world_(world),
      states_(world),
      trees_(world.traffic.table(), world.fabric),
      data_(world.plan.topology().links().size()),
      replies_(world.plan.topology().links().size()),
      voqs_(world.plan) {
  ClassMask used = 0;
  for (const Connection& connection : world.traffic.table().connections)
    used |= class_bit(connection.traffic_class);
  for (std::uint8_t each = 0; each < kTrafficClasses; ++each) {
    if ((used & class_bit(each)) != 0) classes_.push_back(each);
  }
  if (classes_.empty()) classes_.push_back(0);
  find_routes(world_.fabric.routes());
  find_capacities();
}

Time FluidFabric::next_change() const {
  return std::min(
      {states_.next_change(), world_.fabric.live_routes().next_change(), trees_.next_time()});
}

void FluidFabric::advance(Time now) {
  ++epoch_;
  states_.advance(now);
  trees_.act(now);
  LiveRoutes& routes = *world_.fabric.shared_routes();
  if (routes.next_change() <= now) {
    routes.advance(now);
    find_routes(world_.fabric.routes());
  }
  find_capacities();
}

void FluidFabric::follow(const Routes& routes) {
  ++epoch_;
  find_routes(routes);
  find_capacities();
}

void FluidFabric::find_routes(const Routes& routes) {
  detours_of_flows_.clear();
  tracer_ = std::make_unique<RouteTracer>(world_, routes);
  pools_ = std::make_unique<LinkPools>(world_, *tracer_);
}

// A dead link keeps its capacity. The time that traffic loses to it comes from an outage's trial.
void FluidFabric::find_capacities() {
  pool_states_.assign(world_.plan.topology().links().size(), {});
  faults_ = {};
  for (LinkId link = 0; link < pool_states_.size(); ++link) {
    const LinkStates::State state = states_.of(link);
    Pool& pool = pool_states_[pools_->pool_of(link)];
    pool.capacity +=
        bytes_in(1.0, std::min(static_cast<double>(state.rate), pcie_share(world_, link)));
    pool.faults.add(state.faults);
    faults_.add(state.faults);
  }
}

const SchedulingPolicy& FluidFabric::policy_at(PoolId pool) const {
  return world_.plan.model_at(world_.plan.topology().links()[pool]).scheduling;
}

bool FluidFabric::is_free(const Link& link) const {
  return is_scale_out_free() && !world_.plan.topology().is_scale_up(link);
}

bool FluidFabric::place(Transfer& transfer) {
  if (std::exchange(transfer.epoch, epoch_) == epoch_) return false;
  transfer.footprint = footprint_of(transfer.payloads, transfer.chunk());
  AlphaBeta::Terms terms = transfer.is_call() ? transfer.recipe->terms : AlphaBeta::Terms{};
  if (is_scale_out_free() && transfer.is_call() && transfer.footprint.network_bytes > 0) {
    const Plan& plan = *transfer.recipe->plan;
    terms = {.latency = static_cast<double>(plan.launch),
             .bandwidth = static_cast<double>(plan.pauses)};
  }
  transfer.latency = terms.latency;
  transfer.estimate =
      terms.latency + std::max({transfer.footprint.link_time, terms.bandwidth, 1.0});
  transfer.defeats_trials = false;
  transfer.sent = transfer.counted = 0;
  return true;
}

}  // namespace netweave
