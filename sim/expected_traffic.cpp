#include "sim/expected_traffic.hpp"

#include <algorithm>
#include <set>

#include "collectives/payloads.hpp"
#include "engines/packet/connection_set.hpp"

namespace netweave {
namespace {

// As many as any engine takes, which then refuses what is too much for it.
constexpr std::int64_t kMostDraftConnections = 64'000'000;

void add_expected_bytes(const Workload& workload, std::uint32_t position,
                        std::span<const Connection> all, std::span<const std::uint32_t> block_of,
                        ExpectedWorkload& expected) {
  const auto add = [&](Parallelism part, const Connection& connection, double bytes) {
    if (connection.is_of_tree() || block_of[connection.src] == block_of[connection.dst]) return;
    expected.bytes[{part, block_of[connection.src], block_of[connection.dst]}] += bytes;
  };
  const Outlook outlook = workload.outlook();
  for (const Demand& demand : outlook.demands) {
    if (demand.recipe == nullptr) {
      add(demand.parallelism, all[demand.connection], demand.all_bytes());
    } else if (const auto payloads = payloads_of(*demand.group, *demand.recipe)) {
      for (const Payload& payload : *payloads) {
        add(demand.parallelism, all[payload.connection],
            demand.times * static_cast<double>(payload.framed()));
      }
    }
  }
  std::set<HostId> hosts;
  std::vector<const Connection*> own;
  for (const Connection& connection : all) {
    if (connection.workload != position || connection.qp_index != 0 || connection.is_control)
      continue;
    hosts.insert(connection.src);
    if (!connection.is_of_tree()) hosts.insert(connection.dst);
    if (outlook.demands.empty()) own.push_back(&connection);
  }
  expected.hosts.assign(hosts.begin(), hosts.end());
  // A workload that cannot look ahead is taken to use its connections evenly.
  for (const Connection* connection : own) {
    add(Parallelism::other, *connection,
        std::max(1.0,
                 static_cast<double>(workload.total_bytes()) / static_cast<double>(own.size())));
  }
}

}  // namespace

ExpectedTraffic expected_traffic(const Settings& scenario) {
  return [scenario](std::span<const std::uint32_t> block_of) {
    Cluster draft(scenario.unrecorded(), {.is_draft = true});
    ConnectionSet connections(draft, kMostDraftConnections);
    std::vector<ExpectedWorkload> all;
    for (std::uint32_t position = 0; position < draft.workloads.size(); ++position) {
      WorkloadEntry& entry = draft.workloads[position];
      // A job with `network: ideal` counts too, so that the other workloads keep their circuits.
      entry.workload = entry.settings.make<WorkloadMaker>(*connections.network_for(position));
      all.push_back({entry.name, entry.settings.time("start")});
      add_expected_bytes(*entry.workload, position, connections.table().connections, block_of,
                         all.back());
    }
    return all;
  };
}

}  // namespace netweave
