#include "sim/forecast/prospect.hpp"

#include <algorithm>
#include <unordered_map>

namespace netweave {

Time stop_time_of(const Settings& scenario) {
  const Settings stop = scenario.section("stop");
  return stop.has("time") ? stop.time("time") : kForever;
}

double time_at_host(const World& world, HostId host, double bytes) {
  const Rate rate = world.plan.line_rate(host, true);
  return rate > 0 ? time_for(bytes, static_cast<double>(rate)) : 0;
}

Prospect::Prospect(const World& world, std::uint32_t position)
    : world_(world), entry_(world.workloads[position]), outlook_(entry_.workload->outlook()) {
  if (outlook_.demands.empty() && entry_.workload->total_bytes() > 0) spread_bytes(position);
}

void Prospect::spread_bytes(std::uint32_t position) {
  const std::vector<Connection>& all = world_.traffic.table().connections;
  for (ConnectionId id = 0; id < all.size(); ++id) {
    if (all[id].workload == position && all[id].qp_index == 0 && !all[id].is_control)
      outlook_.demands.push_back({.connection = id});
  }
  for (Demand& demand : outlook_.demands)
    demand.bytes = entry_.workload->total_bytes() / std::ssize(outlook_.demands);
}

double Prospect::time_of_busiest_host() const {
  std::unordered_map<HostId, double> sent;
  std::unordered_map<HostId, double> received;
  for (const Demand& demand : outlook_.demands) {
    if (demand.recipe != nullptr) continue;
    const Connection& connection = world_.traffic.table().connections[demand.connection];
    if (connection.is_in_server || connection.is_of_tree()) continue;
    sent[connection.src] += demand.all_bytes();
    received[connection.dst] += demand.all_bytes();
  }
  double longest = 0;
  for (const auto* side : {&sent, &received}) {
    for (const auto& [host, bytes] : *side)
      longest = std::max(longest, time_at_host(world_, host, bytes));
  }
  return longest;
}

double Prospect::share_before_stop(std::optional<double> duration) const {
  const Time stop = stop_time_of(world_.scenario);
  if (stop == kForever) return 1;
  if (!duration) {
    const Time least = std::max(outlook_.last_start, entry_.workload->least_duration());
    duration = std::max(static_cast<double>(least), time_of_busiest_host());
  }
  const auto allowed = static_cast<double>(stop - entry_.settings.time("start"));
  return std::clamp(allowed / std::max(*duration, 1.0), 0.0, 1.0);
}

}  // namespace netweave
