#pragma once

#include <vector>

#include "core/ids.hpp"
#include "net/packet.hpp"

// A reduction tree numbers its packets. Number n climbs from every source as a `contribution`, and
// descends from the root to every destination as a `sum`. Where the sources are the destinations,
// that also tells them that n is done. Elsewhere `receipts` climb from the destinations, and a
// `release` descends to the sources.
namespace netweave {

// Where a tree's packet is going: always to the far end of one link.
struct TreeAddress {
  PortId port = 0;              // of the sender
  std::uint32_t index = kNoId;  // a row of TreeTable::vertices, or for a host of its members
  std::uint32_t branch = 0;     // on the way up, the sender's among the receiver's branches

  // In the two fields that only replies use otherwise.
  void write_to(Packet& packet) const {
    packet.expected = index;
    packet.byte_count = branch;
  }
  static std::uint32_t index_of(const Packet& packet) { return packet.expected; }
  static std::uint32_t branch_of(const Packet& packet) { return packet.byte_count; }
};

// A switch's place in one tree.
struct TreeVertex {
  struct Branch {
    TreeAddress child;
    bool has_sources = false;
    bool has_destinations = false;
  };

  NodeId node = 0;
  std::uint32_t tree = 0;
  std::uint32_t index_at_switch = 0;  // among the vertices at this switch
  TreeAddress parent = {};
  Time latency = 0;
  std::vector<Branch> branches = {};
  // Counts of the branches that have any.
  std::uint32_t sources = 0;
  std::uint32_t destinations = 0;

  [[nodiscard]] bool is_root() const { return parent.index == kNoId; }
};

// A host's place in one tree.
struct TreeMember {
  HostId host = 0;
  std::uint32_t tree = 0;
  bool is_source = false;
  bool is_destination = false;
  TreeAddress parent = {};
  ConnectionId connection = kNoId;  // a source's
};

struct Tree {
  // Its members and vertices are runs of rows; the root is the first vertex.
  std::uint32_t first_member = 0;
  std::uint32_t members = 0;
  std::uint32_t first_vertex = 0;
  std::uint32_t vertices = 0;
  // A source sends packet n only when n - slots is done. 0 leaves it to the links' credits.
  std::int64_t slots = 0;
  Bytes payload = 0;
  bool is_in_server = false;
  bool needs_receipts = false;
  bool recovers = false;
  std::uint8_t data_class = 0;
  // Has the fields that all its packets share, and the size and class of a receipt or release.
  Packet blank = {};
};

// Constant once the run has begun.
struct TreeTable {
  std::vector<Tree> trees;
  std::vector<TreeVertex> vertices;
  std::vector<TreeMember> members;
  std::vector<std::uint32_t> vertex_counts;  // by node, its vertices; empty while there is no tree
};

}  // namespace netweave
