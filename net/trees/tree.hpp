#pragma once

#include <span>
#include <vector>

#include "core/ids.hpp"
#include "net/packet.hpp"
#include "net/trees/atp.hpp"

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
  // Under ATP, the run of its tree's groups that it adds up.
  std::uint8_t first_group = 0;
  std::uint8_t groups = 0;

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
  // Under ATP, a worker's group and its place in that.
  std::uint8_t group = 0;
  std::uint8_t bit = 0;
};

struct Tree {
  enum class State : std::uint8_t { planned, in_use, retired };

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
  std::uint32_t atp = kNoId;        // a row of TreeTable::atp_trees
  std::uint32_t successor = kNoId;  // the tree that will replace it after a failure
  State state = State::in_use;

  [[nodiscard]] bool is_atp() const { return atp != kNoId; }
  [[nodiscard]] bool is_retired() const { return state == State::retired; }
};

// Faults are known in advance, so it holds all trees from the start. Only a rebuild changes it once
// the run has begun, and no other thread is running then.
struct TreeTable {
  struct Rebuild {
    Time time;
    std::uint32_t tree;  // that is replaced
  };

  [[nodiscard]] std::span<const TreeMember> members_of(const Tree& tree) const {
    return std::span(members).subspan(tree.first_member, tree.members);
  }
  [[nodiscard]] Time last_rebuild() const { return rebuilds.empty() ? 0 : rebuilds.back().time; }

  std::vector<Tree> trees;
  std::vector<TreeVertex> vertices;
  std::vector<TreeMember> members;
  std::vector<std::uint32_t> vertex_counts;  // by node, its vertices; empty while there is no tree
  std::vector<AtpTree> atp_trees;
  std::vector<Rebuild> rebuilds;  // in the order of time
  std::size_t rebuilds_made = 0;
};

}  // namespace netweave
