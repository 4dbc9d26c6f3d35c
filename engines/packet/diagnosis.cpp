#include "engines/packet/diagnosis.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"
#include "engines/packet/tree_report.hpp"
#include "net/faults/cut_off.hpp"

namespace netweave {
namespace {

// The first few lines of a kind, and a count of the rest.
class Shortlist {
 public:
  explicit Shortlist(std::vector<std::string>& lines) : lines_(lines) {}

  template <class Describe>
  void add(Describe describe) {
    if (++count_ <= kMost) lines_.push_back(describe());
  }
  void close(std::string_view what) {
    if (count_ > kMost) lines_.push_back(fmt::format("and {} more {}", count_ - kMost, what));
    count_ = 0;
  }

 private:
  static constexpr int kMost = 8;
  std::vector<std::string>& lines_;
  int count_ = 0;
};

// Runs of three or more are shortened, as "host0 to host7".
std::string list_hosts(const Results& results, const std::vector<HostId>& hosts) {
  std::vector<std::string> runs;
  for (std::size_t first = 0, last = 0; first < hosts.size(); first = ++last) {
    while (last + 1 < hosts.size() && hosts[last + 1] == hosts[last] + 1) ++last;
    if (last == first + 1) last = first;
    const std::string& name = results.nodes[hosts[first]].name;
    runs.push_back(last == first ? name : name + " to " + results.nodes[hosts[last]].name);
  }
  return join(runs, ", ");
}

std::string describe_flow(const Results& results, std::size_t row, std::string_view what) {
  const FlowRow& flow = results.flows[row];
  return fmt::format("flow {} of {}, {} to {}, {} with {} of {} bytes delivered", row,
                     results.workloads[flow.workload].name, results.nodes[flow.src].name,
                     results.nodes[flow.dst].name, what, flow.delivered_bytes, flow.bytes);
}

std::int64_t timeouts_of_nccls_default(const World& world, const Results& results) {
  const TransportSet& transports = world.traffic.transports();
  std::int64_t timeouts = 0;
  for (const FlowRow& flow : results.flows) {
    if (flow.timeouts == 0 || transports.has_given_timeout(flow.workload)) continue;
    if (!transports.longest(flow.workload).timer.backs_off) timeouts += flow.timeouts;
  }
  return timeouts;
}

}  // namespace

std::vector<std::string> diagnose_ending(const World& world, const Ending& ending,
                                         const Results& results) {
  if (results.status != Status::stalled && results.status != Status::deadlock &&
      results.status != Status::failed) {
    return {};
  }
  std::vector<std::string> lines = ending.deadlock;
  if (const auto cut_off = hosts_cut_off(world.plan, world.faults, ending.time); !cut_off.empty()) {
    lines.push_back("the fabric is partitioned; cut off from the rest: " +
                    list_hosts(results, cut_off));
  }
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
  for (const Link& link : topology.links()) {
    const Port& port = world.fabric.devices()[link.src]->ports()[link.src_port];
    if ((port.waiting & port.blocked) == 0) continue;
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

  for (const Host* host : world.hosts) {
    for (std::uint32_t workload = 0; workload < results.workloads.size(); ++workload) {
      const Agent* agent = host->agent(workload);
      if (agent == nullptr || agent->finished()) continue;
      list.add([&] {
        return fmt::format("{} of {} waits: {}", topology.name(host->id()),
                           results.workloads[workload].name, agent->waiting_for());
      });
    }
  }
  list.close("hosts that wait");
  return lines;
}

std::vector<std::string> run_warnings(const World& world, const Results& results) {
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
  const auto has_timed_out = [](const FlowRow& flow) { return flow.timeouts > 0; };
  if (results.packets.dropped == 0 && std::ranges::any_of(results.flows, has_timed_out)) {
    warnings.emplace_back(
        "packets timed out although none was dropped; a longer transport.rto avoids those resends");
  }
  // Where routes change, set-up has warned of this timeout already.
  if (const std::int64_t timeouts = timeouts_of_nccls_default(world, results);
      timeouts > 0 && results.status == Status::complete && results.packets.dropped > 0 &&
      world.fabric.live_routes().last_change() <= 0) {
    warnings.push_back(fmt::format(
        "lost packets waited for NCCL's timeout of 4.3 s (timeouts: {}), which sets their flows' "
        "times; transport.auto_rto: queues stands for a NIC that retries sooner",
        timeouts));
  }
  if (headroom_drops > 0) {
    warnings.push_back(
        fmt::format("{} packets of lossless classes were dropped because a port's headroom ran out",
                    headroom_drops));
  }
  return warnings;
}

}  // namespace netweave
