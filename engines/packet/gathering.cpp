// Brings what the MPI ranks know at the end of a run to the first.
#include <algorithm>
#include <deque>

#include "core/system/process.hpp"
#include "engines/packet/collect.hpp"
#include "engines/packet/splitting.hpp"

namespace netweave {
namespace {

// Leaves all that the results need in the connection's own fields.
void close_ends(Connection& qp) {
  if (const std::unique_ptr<Sender> sender = std::move(qp.sender)) {
    qp.packets += sender->packets_sent();
    qp.retransmitted += sender->retransmitted();
    qp.timeouts += sender->timeouts();
  }
  if (const std::unique_ptr<Receiver> receiver = std::move(qp.receiver)) {
    qp.delivered_bytes = receiver->payload_received();
    qp.past_arrivals = std::make_unique<Arrivals>(std::move(receiver->arrivals));
  }
}

// The next three functions both pack and unpack. A value that may be null is led by a flag.
template <class Value>
Value* if_present(std::unique_ptr<Value>& value, auto& archive) {
  bool is_present = value != nullptr;
  archive(is_present);
  if (is_present && !value) value = std::make_unique<Value>();
  return is_present ? value.get() : nullptr;
}

void transfer_connections(ConnectionTable& table, const Split& split, int rank, auto& archive) {
  for (ConnectionId id = 0; id < table.connections.size(); ++id) {
    Connection& qp = table.connections[id];
    MessageLog* log = table.log_of(id);
    if (split.rank_of(qp.src) == rank) {
      archive(qp.has_failed, qp.bytes, qp.framing, qp.start, qp.finish, qp.packets,
              qp.retransmitted, qp.timeouts, qp.messages_sent, qp.messages_acknowledged);
      if (log != nullptr) archive(log->sent, log->acknowledged);
    }
    // No host receives on a tree's connection, whose `dst` is a switch.
    if (!qp.is_of_tree() && split.rank_of(qp.dst) == rank) {
      archive(qp.messages_delivered, qp.has_detoured, qp.delivered_bytes, qp.delivered);
      if (Arrivals* arrivals = if_present(qp.past_arrivals, archive)) archive(*arrivals);
      if (log != nullptr) archive(log->delivered);
    }
  }
}

void transfer_tree_ends(ConnectionTable& table, const Split& split, int rank, auto& archive) {
  for (std::size_t row = 0; row < table.tree_ends.size(); ++row) {
    if (split.rank_of(table.trees.members[row].host) != rank) continue;
    if (TreeEnd* end = if_present(table.tree_ends[row], archive))
      archive(end->delivered_bytes, end->messages_delivered, end->delivered);
  }
}

}  // namespace

void gather_world(World& world, RunRecords& records) {
  const Split& split = world.cluster.split;
  const Topology& topology = world.plan.topology();
  ConnectionTable& table = world.traffic.table();
  DeviceReport report = DeviceReport::of(world);
  std::deque<PortReport> ports;
  for (const Link& link : topology.links()) {
    if (const auto& device = world.fabric.devices()[link.src])
      ports.push_back(PortReport::of(*device, link.src_port, records.sim_time));
  }
  for (const auto& device : world.fabric.devices()) {
    if (device) device->list_class_counters(records.sim_time, records.link_classes);
  }
  split.ranks().gather(records.link_classes);
  std::ranges::stable_sort(records.link_classes, {}, &ClassCounters::link);

  // The first rank needs the room for the rows of the whole fabric.
  std::ranges::fill(world.host_at, nullptr);
  world.hosts.clear();
  world.fabric.free_devices();
  std::ranges::for_each(table.connections, close_ends);
  return_freed_memory();

  if (split.ranks().is_first()) {
    collect_graph(topology, records);
    for (const PortReport& port : std::exchange(ports, {})) port.write_to(topology, records);
  }
  split.ranks().gather_in_turn(
      [&](Packer& out) {
        out(split.ranks().own(), report, ports.size());
        for (const PortReport& port : ports) out(port);
        transfer_connections(table, split, split.ranks().own(), out);
        transfer_tree_ends(table, split, split.ranks().own(), out);
      },
      [&](Unpacker& in) {
        const int rank = in.take<int>();
        report.add(in.take<DeviceReport>(), topology);
        for (auto left = in.take<std::size_t>(); left > 0; --left)
          in.take<PortReport>().write_to(topology, records);
        transfer_connections(table, split, rank, in);
        transfer_tree_ends(table, split, rank, in);
      });
  world.gathered = std::move(report);
}

}  // namespace netweave
