#include "engines/packet/diagnosis.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"
#include "engines/packet/circuit_report.hpp"
#include "engines/packet/tree_report.hpp"
#include "net/faults/cut_off.hpp"

namespace netweave {
namespace {

// Runs of three or more are shortened, as "host0 to host7".
std::string list_hosts(const RunRecords& results, const std::vector<HostId>& hosts) {
  std::vector<std::string> runs;
  for (std::size_t first = 0, last = 0; first < hosts.size(); first = ++last) {
    while (last + 1 < hosts.size() && hosts[last + 1] == hosts[last] + 1) ++last;
    if (last == first + 1) last = first;
    const std::string& name = results.nodes[hosts[first]].name;
    runs.push_back(last == first ? name : name + " to " + results.nodes[hosts[last]].name);
  }
  return join(runs, ", ");
}

std::string describe_flow(const RunRecords& results, std::size_t row, std::string_view what) {
  const FlowRow& flow = results.flows[row];
  return fmt::format("flow {} of {}, {} to {}, {} with {} of {} bytes delivered", row,
                     results.workloads[flow.workload].name, results.nodes[flow.src].name,
                     results.nodes[flow.dst].name, what, flow.delivered_bytes, flow.bytes);
}

std::int64_t timeouts_of_nccls_default(const World& world, const RunRecords& results) {
  const TransportSet& transports = world.traffic.transports();
  std::int64_t timeouts = 0;
  for (const FlowRow& flow : results.flows) {
    // A reduction tree, whose root is the flow's destination, has a timer of its own.
    if (!world.plan.topology().is_host(flow.dst)) continue;
    if (flow.timeouts == 0 || transports.has_given_timeout(flow.workload)) continue;
    if (!transports.longest(flow.workload).timer.backs_off) timeouts += flow.timeouts;
  }
  return timeouts;
}

}  // namespace

void add_diagnosis(const World& world, RunRecords& results) {
  std::vector<std::string>& lines = results.diagnosis;
  lines.insert(lines.end(), results.deadlock.begin(), results.deadlock.end());
  if (const auto cut_off = hosts_cut_off(world.plan, world.faults, results.sim_time);
      !cut_off.empty()) {
    lines.push_back("the fabric is partitioned; cut off from the rest: " +
                    list_hosts(results, cut_off));
  }
  diagnose_circuits(world, results);
  Shortlist list(lines);
  for (const std::string& line : diagnose_trees(world)) list.add([&] { return line; });
  list.close("trees");

  for (std::size_t row = 0; row < results.flows.size(); ++row) {
    if (results.flows[row].status != FlowStatus::failed) continue;
    const bool is_of_tree = results.nodes[results.flows[row].dst].kind != "host";
    list.add([&] {
      return describe_flow(results, row,
                           is_of_tree ? "failed with its tree" : "reached its retry limit");
    });
  }
  list.close("failed flows");

  const Topology& topology = world.plan.topology();
  const DeviceReport devices = world.report();
  for (const LinkId id : devices.held_back) {
    const Link& link = topology.links()[id];
    list.add([&] {
      return fmt::format("{} is held back by the flow control of {}", topology.name(link.src),
                         topology.name(link.dst));
    });
  }
  list.close("ports that are held back");

  for (std::size_t row = 0; row < results.flows.size(); ++row) {
    const FlowRow& flow = results.flows[row];
    const bool has_messages_under_way = flow.start != kNever && flow.finish == kNever;
    if (flow.status != FlowStatus::unfinished || !has_messages_under_way) continue;
    list.add([&] { return describe_flow(results, row, "is stuck"); });
  }
  list.close("stuck flows");

  for (std::size_t each = 0; each < devices.at_work.size(); ++each)
    list.add([&] { return devices.waits[each].second; });
  list.close("hosts that wait");
}

std::vector<std::string> run_warnings(const World& world, const RunRecords& results) {
  std::vector<std::string> warnings;
  const auto carried_traffic = [&](const LinkRow& link) {
    const std::int64_t server = results.nodes[link.src].server;
    return link.totals.tx_bytes > 0 && (server < 0 || server != results.nodes[link.dst].server);
  };
  if (results.status == Status::complete && std::ranges::none_of(results.links, carried_traffic)) {
    warnings.emplace_back(
        "the fabric carried nothing, so its settings had no effect: no traffic left its host or "
        "server");
  }
  std::int64_t headroom_drops = 0;
  for (const LinkRow& link : results.links) {
    headroom_drops += link.totals.drops_by_cause[static_cast<std::size_t>(DropCause::headroom)];
  }
  // Under ATP, a collision can take a timeout to resolve.
  const bool has_atp = !world.traffic.table().trees.atp_trees.empty();
  const auto has_timed_out = [&](const FlowRow& flow) {
    return flow.timeouts > 0 && !(has_atp && results.nodes[flow.dst].kind != "host");
  };
  if (results.packets.dropped == 0 && std::ranges::any_of(results.flows, has_timed_out)) {
    warnings.emplace_back(
        "packets timed out although none was dropped; a longer transport.rto avoids those resends");
  }
  // Where routes change, set-up has warned of this timeout already.
  if (const std::int64_t timeouts = timeouts_of_nccls_default(world, results);
      timeouts > 0 && results.status == Status::complete && results.packets.dropped > 0 &&
      (world.faults.links.empty() || world.fabric.live_routes().last_change() <= 0)) {
    warnings.push_back(fmt::format(
        "lost packets waited for NCCL's timeout of 4.3 s (timeouts: {}), which sets their flows' "
        "times; transport.auto_rto: queues stands for a NIC that retries sooner",
        timeouts));
  }
  warn_of_circuits(world, results, warnings);
  if (headroom_drops > 0) {
    warnings.push_back(
        fmt::format("{} packets of lossless classes were dropped because a port's headroom ran out",
                    headroom_drops));
  }
  return warnings;
}

}  // namespace netweave
