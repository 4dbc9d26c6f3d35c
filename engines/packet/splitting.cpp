#include "engines/packet/splitting.hpp"

#include <algorithm>

#include "net/partition.hpp"

namespace netweave {
namespace {

bool has_extension(const Arrival& arrival) {
  return (arrival.port & kLinkFrameBit) == 0 && arrival.as<Packet>().extension != kNoId;
}

}  // namespace

Split split_nodes(const Cluster& cluster, std::span<const ConnectionSet::Placement> placements) {
  const Ranks& ranks = cluster.split.ranks();
  Partition whole = partition(cluster.plan);
  for (const ConnectionSet::Placement& each : placements) {
    if (!cluster.workloads[each.workload].workload->can_split())
      whole.position[whole.process_of[each.host]] = 0;
  }
  std::vector<int> rank_by_node;
  rank_by_node.reserve(whole.process_of.size());
  for (const ProcessId process : whole.process_of)
    rank_by_node.push_back(static_cast<int>(whole.position[process] * ranks.count()));
  return Split(ranks, std::move(rank_by_node));
}

Time lookahead_between_ranks(const World& world, Time within_a_rank) {
  // Such switches may post to any other, not only along their links.
  if (world.plan.architecture() != nullptr || !world.cluster.split.ranks().are_several())
    return within_a_rank;
  const Split& split = world.cluster.split;
  Time lookahead = world.traffic.uses_signals() ? world.traffic.table().signal_delay - 1 : kForever;
  for (const Link& link : world.plan.topology().links()) {
    if (split.rank_of(link.src) != split.rank_of(link.dst))
      lookahead = std::min(lookahead, link.spec.delay + world.plan.latency_of(link.dst) + 1);
  }
  return lookahead;
}

void PacketAttachments::pack(const Arrival& arrival, Packer& out) {
  if (!has_extension(arrival)) return;
  const BlockPool::Handle handle = arrival.as<Packet>().extension;
  out.put_bytes(fabric_.extensions().bytes(handle));
  fabric_.extensions().give(handle);
}

void PacketAttachments::unpack(Arrival& arrival, Unpacker& in) {
  if (!has_extension(arrival)) return;
  const BlockPool::Handle handle = fabric_.extensions().take(kNever);
  in.take_bytes(fabric_.extensions().bytes(handle));
  arrival.as<Packet>().extension = handle;
}

}  // namespace netweave
