#pragma once

#include "core/ranks/rank_windows.hpp"
#include "engines/packet/world.hpp"

// How the packet engine divides a run among MPI ranks.
namespace netweave {

// Gives each rank the same stretch of every tier, as threads get, except that the hosts of
// workloads which cannot be split go to the first.
Split split_nodes(const Cluster& cluster, std::span<const ConnectionSet::Placement> placements);

// Nothing that one rank posts to another arrives sooner. `within_a_rank` is the kernel's lookahead.
Time lookahead_between_ranks(const World& world, Time within_a_rank);

// Takes a packet's header fields and hop records along with it.
class PacketAttachments final : public Attachments {
 public:
  explicit PacketAttachments(Fabric& fabric) : fabric_(fabric) {}

  void pack(const Arrival& arrival, Packer& out) override;
  void unpack(Arrival& arrival, Unpacker& in) override;

 private:
  Fabric& fabric_;
};

// All ranks call it once the run has ended. It frees their devices, and leaves the first rank with
// `world.gathered`, every connection's counters, and the records' nodes and links.
void gather_world(World& world, RunRecords& records);

}  // namespace netweave
