#pragma once

#include <map>
#include <vector>

#include "net/fabric_plan.hpp"
#include "net/trees/tree.hpp"

namespace netweave {

// Gives the trees that TreePlanner lays out for ATP their groups, windows and slots.
class AtpPlanner {
 public:
  // `fabric` and `table` must outlive it.
  AtpPlanner(const FabricPlan& fabric, TreeTable& table, std::uint64_t seed)
      : fabric_(fabric), table_(table), seed_(seed) {}

  // A job's trees on the same hosts take them in turn as their servers.
  [[nodiscard]] HostId next_server(std::uint64_t reservation, std::span<const HostId> hosts) const;
  // For the last row of the table, which takes the place of `replaced` if that is a row.
  void enter(std::uint64_t reservation, HostId server, std::uint32_t replaced);
  // Once all trees that run beside it are entered. `wanted` is the window that it would need alone.
  void size(std::uint32_t row, std::int64_t wanted);

 private:
  // A sum that one switch makes for one tree, and its number among its job's sums there.
  struct Adder {
    NodeId node;
    std::int16_t group;
    std::size_t ordinal;
  };
  struct Entry {
    std::uint64_t reservation;
    HostId first_host;
    std::vector<Adder> adders = {};
  };

  void form_groups(const Tree& tree, AtpTree& atp);

  const FabricPlan& fabric_;
  TreeTable& table_;
  std::uint64_t seed_;
  std::vector<Entry> entries_;  // by row of the table's atp_trees
  // By reservation and switch, which ordinals are taken.
  std::map<std::pair<std::uint64_t, NodeId>, std::vector<bool>> ordinals_;
  // By reservation and lowest host, the trees whose sources are their destinations.
  std::map<std::pair<std::uint64_t, HostId>, std::int64_t> all_reduces_;
};

}  // namespace netweave
