#include "engines/flow/zoom_scope.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "core/quantity.hpp"

namespace netweave {
namespace {

// Congestion controls remember for many milliseconds, so a small fabric warms up for as long as a
// few seconds of work allow.
Time usual_warm_up(const Cluster& cluster) {
  constexpr double kBytes = 32e9;
  constexpr double kShortest = 2 * kMillisecond;
  constexpr double kLongest = 50 * kMillisecond;
  double rate = 1;
  for (const NodeId host : cluster.plan.topology().hosts()) {
    for (const Link& link : cluster.plan.network().links_from(host))
      rate += static_cast<double>(link.spec.rate);
  }
  return std::llround(std::clamp(time_for(kBytes, rate), kShortest, kLongest));
}

}  // namespace

ZoomScope::ZoomScope(const Settings& settings, const Cluster& cluster)
    : settings_(settings),
      span_{settings.time("from"), settings.has("until") ? settings.time("until") : kForever},
      warm_up_start_(
          std::max<Time>(0, span_.from - settings.time_or("warm_up", usual_warm_up(cluster)))),
      workloads_(cluster.workloads.size(), !settings.has("workloads")),
      hosts_(cluster.plan.topology().nodes().size(), !settings.has("hosts")),
      is_narrowed_(settings.has("workloads") || settings.has("hosts")) {
  if (span_.until <= span_.from)
    settings.fail("until", "must be later than from, which is " + format_time(span_.from));
  if (span_.from == 0) settings.ignore("warm_up", "the zoom begins with the run");
  if (settings.has("workloads")) {
    if (settings.texts("workloads").empty()) settings.fail("workloads", "names no workload");
    for (const std::string& name : settings.texts("workloads")) {
      auto position = static_cast<std::size_t>(
          std::ranges::find(cluster.workloads, name, &WorkloadEntry::name) -
          cluster.workloads.begin());
      for (std::size_t each = 0; each < workloads_.size() && position == workloads_.size();
           ++each) {
        if (name == std::to_string(each)) position = each;
      }
      if (position == workloads_.size()) {
        settings.fail(
            "workloads",
            fmt::format("'{}' is neither the name of a workload nor a position from 0 to {}", name,
                        workloads_.size() - 1));
      }
      workloads_[position] = true;
    }
  }
  if (!settings.has("hosts")) return;
  if (settings.integers("hosts").empty()) settings.fail("hosts", "names no host");
  for (const std::int64_t host : settings.integers("hosts")) {
    if (host >= std::ssize(hosts_) || !cluster.plan.topology().is_host(static_cast<NodeId>(host)))
      settings.fail("hosts", fmt::format("there is no host {}", host));
    hosts_[host] = true;
  }
}

ZoomScope::ZoomScope(const Cluster& cluster, Period span)
    : settings_(cluster.scenario.section(cluster.scenario.has("reuse") ? "reuse" : "engine")),
      span_(span),
      warm_up_start_(span.from),
      workloads_(cluster.workloads.size(), true),
      hosts_(cluster.plan.topology().nodes().size(), true),
      is_narrowed_(false) {}

void ZoomScope::check_traffic(const ConnectionTable& table) const {
  const auto is_followed = [this](const Connection& each) { return follows(each); };
  if (is_narrowed_ && std::ranges::none_of(table.connections, is_followed))
    settings_.fail("", "follows no traffic, as its workloads send nothing to or from its hosts");
}

bool ZoomScope::follows(const Connection& connection) const {
  return workloads_[connection.workload] &&
         (hosts_[connection.poster()] || hosts_[connection.consumer()]);
}

bool ZoomScope::holds(std::uint32_t workload, const Communicator& group) const {
  for (Rank rank = 0; rank < group.shape().ranks(); ++rank) {
    if (!hosts_[group.host(rank)]) return false;
  }
  return workloads_[workload];
}

std::vector<bool> ZoomScope::links(FluidFabric& fabric) const {
  const std::vector<Connection>& connections = fabric.world().traffic.table().connections;
  std::vector<bool> links(fabric.world().plan.topology().links().size(), !is_narrowed_);
  for (ConnectionId id = 0; is_narrowed_ && id < connections.size();
       id += connections[id].qp_count) {
    const Connection& connection = connections[id];
    if (connection.is_control || connection.src == connection.dst || !follows(connection)) continue;
    const Footprint footprint = fabric.footprint_of(id);
    for (const auto* loads : {&footprint.loads, &footprint.replies}) {
      for (const Load& load : *loads) {
        const PoolId pool = fabric.pool_of(load);
        if (!links[pool])
          fabric.pools().for_each_link(pool, [&](LinkId link) { links[link] = true; });
      }
    }
  }
  return links;
}

}  // namespace netweave
