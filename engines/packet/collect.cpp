#include "engines/packet/collect.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/parallel.hpp"
#include "engines/packet/ideal_times.hpp"
#include "engines/packet/message_rows.hpp"
#include "engines/packet/tree_report.hpp"
#include "net/topologies/server.hpp"

namespace netweave {
namespace {

FlowRow flow_row(std::span<const Connection> queue_pairs, PacketTotals& packets) {
  const Connection& first = queue_pairs.front();
  FlowRow row{.src = first.poster(),
              .dst = first.consumer(),
              .workload = first.workload,
              .traffic_class = first.traffic_class,
              .start = first.start,
              .label = first.label};
  bool is_delivered = first.messages_sent > 0;
  bool is_acknowledged = is_delivered;
  for (const Connection& qp : queue_pairs) {
    const Sender* sender = qp.sender.get();
    row.packets += qp.packets + (sender != nullptr ? sender->packets_sent() : 0);
    row.retransmitted += qp.retransmitted + (sender != nullptr ? sender->retransmitted() : 0);
    row.timeouts += qp.timeouts + (sender != nullptr ? sender->timeouts() : 0);
    if (const Arrivals* arrivals = qp.arrivals()) {
      row.ecn_marks += arrivals->marked;
      row.reordered += arrivals->reordered;
      row.needless_resends += arrivals->duplicates;
    }
    row.bytes += qp.bytes;
    row.delivered_bytes += qp.receiver ? qp.receiver->payload_received() : qp.delivered_bytes;
    row.delivered = std::max(row.delivered, qp.delivered);
    row.finish = std::max(row.finish, qp.finish);
    is_delivered &= qp.messages_delivered == qp.messages_sent;
    is_acknowledged &= qp.messages_acknowledged == qp.messages_sent;
    if (qp.has_failed) row.status = FlowStatus::failed;
  }
  packets.data_sent += row.packets;
  packets.retransmitted += row.retransmitted;
  if (first.framing > 0) {
    const Bytes framed = std::exchange(row.bytes, row.bytes - first.framing);
    row.delivered_bytes = static_cast<Bytes>(Wide{row.delivered_bytes} * row.bytes / framed);
  }
  if (first.is_flow()) row.bytes = first.flow_bytes;
  if (!is_delivered) row.delivered = kNever;
  if (!is_acknowledged) row.finish = kNever;
  if (is_acknowledged) row.status = FlowStatus::finished;
  return row;
}

// Every connection for data has a row, used or not, so that a row's number is known before the run.
void collect_flows(const World& world, const IsAtWork& is_at_work, RunRecords& results) {
  const ConnectionTable& table = world.traffic.table();
  const std::span<const Connection> all = table.connections;
  const TreeOutcomes trees(world);
  results.flows.reserve(std::ranges::count_if(
      all, [](const Connection& each) { return each.qp_index == 0 && !each.is_control; }));
  std::vector<FlowRow> failed_control;
  std::vector<FlowQueuePairs> flows;
  for (std::size_t id = 0; id < all.size(); id += all[id].qp_count) {
    const Connection& first = all[id];
    FlowRow row = flow_row(all.subspan(id, first.qp_count), results.packets);
    if (first.is_of_tree()) trees.complete(first, row);
    if (first.is_flow()) {
      flows.push_back({results.flows.size(), all.subspan(id, first.qp_count)});
    } else if (first.messages_sent == 0 || row.status == FlowStatus::finished) {
      // An idle connection is unfinished while its agent may still send on it.
      row.status = is_at_work(first.poster(), first.workload) ? FlowStatus::unfinished
                                                              : FlowStatus::finished;
    }
    if (!first.is_control) {
      results.flows.push_back(row);
    } else if (row.status == FlowStatus::failed) {
      // A control connection normally has no row, but a failed one explains why the run failed.
      failed_control.push_back(row);
    } else if (!results.flows.empty()) {
      // A control connection counts towards the data connection that was made just before it.
      results.flows.back().retransmitted += row.retransmitted;
      results.flows.back().timeouts += row.timeouts;
      results.flows.back().ecn_marks += row.ecn_marks;
      results.flows.back().reordered += row.reordered;
      results.flows.back().needless_resends += row.needless_resends;
    }
  }
  set_ideal_times(world, flows, results);
  results.flows.insert(results.flows.end(), failed_control.begin(), failed_control.end());
}

void note_work_left(const DeviceReport& devices, RunRecords& results) {
  if (!devices.has_work_left) return;
  for (const FlowRow& flow : results.flows)
    results.workloads[flow.workload].has_work_left |= flow.status != FlowStatus::finished;
  for (const auto& [host, workload] : devices.at_work)
    results.workloads[workload].has_work_left = true;
}

void collect_links(const World& world, RunRecords& results) {
  const Topology& topology = world.plan.topology();
  collect_graph(topology, results);
  for_each_in_parallel(results.links.size(), world.cluster.threads, [&](std::size_t link) {
    results.links[link].totals = world.fabric.totals(topology.links()[link], results.sim_time);
  });
  for (const auto& device : world.fabric.devices())
    device->list_class_counters(results.sim_time, results.link_classes);
}

void collect_totals(const DeviceReport& devices, std::int64_t packets_on_links,
                    RunRecords& results) {
  PacketTotals& packets = results.packets = devices.packets;
  packets.in_flight += packets_on_links;
  if (packets.sent != packets.received + packets.dropped + packets.in_flight) {
    throw std::logic_error(
        fmt::format("{} packets were sent, but {} received, {} dropped and {} left", packets.sent,
                    packets.received, packets.dropped, packets.in_flight));
  }
  results.buffered_bytes = devices.buffered_bytes;
  results.pause_response = devices.pause_response;
  if (devices.first_echo != kForever)
    results.mark_response = devices.first_echo - devices.first_mark;
}

}  // namespace

void collect_graph(const Topology& topology, RunRecords& results) {
  results.nodes.reserve(topology.nodes().size());
  for (const NodeSpec& node : topology.nodes()) {
    results.nodes.push_back({node.name,
                             node.is_host ? "host" : (node.server == kNoId ? "switch" : node.tier),
                             node.server == kNoId ? kNever : std::int64_t{node.server}});
  }
  results.links.reserve(topology.links().size());
  for (const Link& link : topology.links()) {
    results.links.push_back({link.src,
                             link.dst,
                             link.src_port,
                             link.spec.rate,
                             link.spec.delay,
                             {},
                             topology.is_scale_up(link)});
  }
}

PortReport PortReport::of(const Device& device, PortId port, Time now) {
  PortReport report{device.detail(port).spec.link, device.totals(port, now)};
  report.totals.peak_xoff_use = device.peak_xoff_use(port);
  return report;
}

void PortReport::write_to(const Topology& topology, RunRecords& results) const {
  LinkTotals& outgoing = results.links[link].totals;
  const double known = std::exchange(outgoing, totals).peak_xoff_use;
  outgoing.peak_xoff_use = known;
  const Link& ends = topology.links()[link];
  results.links[topology.link_id(ends.dst, ends.dst_port)].totals.peak_xoff_use =
      totals.peak_xoff_use;
}

void collect_records(const World& world, std::int64_t packets_on_links, RunRecords& results,
                     const IsAtWork& is_at_work) {
  if (!world.gathered) collect_links(world, results);
  const DeviceReport devices = world.report();
  collect_totals(devices, packets_on_links, results);
  collect_flows(world, is_at_work, results);
  for (std::uint32_t workload = 0; workload < results.workloads.size(); ++workload) {
    if (auto messages = message_rows(world.traffic.table(), workload))
      results.workloads[workload].tables.push_back(std::move(*messages));
  }
  note_work_left(devices, results);
}

}  // namespace netweave
