#include "net/trees/atp_planner.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace netweave {

// All racks send to the server's, so the turns go to the first host, the middle one, those at the
// quarters and so on, which are likely to be in different racks.
HostId AtpPlanner::next_server(std::uint64_t reservation, std::span<const HostId> hosts) const {
  const auto known = all_reduces_.find({reservation, hosts.front()});
  std::size_t part = 0;
  std::size_t parts = 1;
  for (std::int64_t turn = known == all_reduces_.end() ? 0 : known->second; turn > 0; turn /= 2) {
    part = (2 * part) + (turn % 2);
    parts *= 2;
  }
  return hosts[hosts.size() * part / parts];
}

void AtpPlanner::enter(std::uint64_t reservation, HostId server, std::uint32_t replaced) {
  Tree& tree = table_.trees.back();
  tree.atp = static_cast<std::uint32_t>(table_.atp_trees.size());
  const NodeId root = table_.vertices[tree.first_vertex].node;
  AtpTree& atp = table_.atp_trees.emplace_back();
  atp.counters = fabric_.model_of(root).aggregation.value_or(Aggregation{}).counters;
  atp.reservation = reservation;
  Entry entry{reservation, kNoId};
  for (std::uint32_t row = tree.first_member; row < tree.first_member + tree.members; ++row) {
    const TreeMember& member = table_.members[row];
    if (member.host == server) atp.server = row;
    if (member.is_source) atp.total_weight += AtpHeader::weight_of(member.host);
    entry.first_host = std::min(entry.first_host, member.host);
  }
  form_groups(tree, atp);

  if (replaced != kNoId) {
    for (const Adder& adder : entries_[table_.trees[replaced].atp].adders)
      ordinals_[{reservation, adder.node}][adder.ordinal] = false;
  } else if (!tree.needs_receipts) {
    ++all_reduces_[{reservation, entry.first_host}];
  }
  const auto add = [&](NodeId node, std::int16_t group) {
    std::vector<bool>& taken = ordinals_[{reservation, node}];
    const auto ordinal = static_cast<std::size_t>(std::ranges::find(taken, false) - taken.begin());
    taken.resize(std::max(taken.size(), ordinal + 1));
    taken[ordinal] = true;
    entry.adders.push_back({node, group, ordinal});
  };
  if (atp.groups.size() > 1) add(root, AtpHeader::kWholeGroups);
  for (std::size_t group = 0; group < atp.groups.size(); ++group) {
    if (const std::uint32_t vertex = atp.groups[group].vertex; vertex != kNoId)
      add(table_.vertices[vertex].node, static_cast<std::int16_t>(group));
  }
  entries_.push_back(std::move(entry));
}

// The root's own workers each count as a group if its bitmap has room, and so need no second slot.
void AtpPlanner::form_groups(const Tree& tree, AtpTree& atp) {
  std::map<std::uint32_t, std::vector<std::uint32_t>> racks;  // members by vertex
  for (std::uint32_t row = tree.first_member; row < tree.first_member + tree.members; ++row) {
    if (row == atp.server) continue;
    std::uint32_t vertex = table_.members[row].parent.index;
    if (fabric_.topology().nodes()[table_.vertices[vertex].node].tier == kNicTier)
      vertex = table_.vertices[vertex].parent.index;
    racks[vertex].push_back(row);
  }
  std::size_t inputs = 0;
  for (const auto& [vertex, rows] : racks)
    inputs += vertex == tree.first_vertex ? rows.size() : (rows.size() + kAtpFanIn - 1) / kAtpFanIn;

  for (const auto& [vertex, rows] : racks) {
    const std::size_t most = vertex == tree.first_vertex && inputs <= kAtpFanIn ? 1 : kAtpFanIn;
    table_.vertices[vertex].first_group = static_cast<std::uint8_t>(atp.groups.size());
    for (std::size_t first = 0; first < rows.size(); first += most) {
      const std::size_t count = std::min(most, rows.size() - first);
      for (std::size_t bit = 0; bit < count; ++bit) {
        table_.members[rows[first + bit]].group = static_cast<std::uint8_t>(atp.groups.size());
        table_.members[rows[first + bit]].bit = static_cast<std::uint8_t>(bit);
      }
      atp.groups.push_back({count > 1 ? vertex : kNoId, first_bits(count)});
      if (count > 1) ++table_.vertices[vertex].groups;
    }
  }
}

void AtpPlanner::size(std::uint32_t row, std::int64_t wanted) {
  Tree& tree = table_.trees[row];
  AtpTree& atp = table_.atp_trees[tree.atp];
  const Entry& entry = entries_[tree.atp];
  std::int64_t room = kForever;
  for (const auto& [node, group, ordinal] : entry.adders) {
    const auto pool =
        static_cast<std::uint32_t>(fabric_.model_of(node).aggregation.value_or(Aggregation{}).pool);
    const std::size_t sums = ordinals_.at({entry.reservation, node}).size();
    Random random(seed_, entry.reservation, "slots");
    const std::uint64_t offset = random.below(pool);
    std::uint64_t stride = 1 + random.below(pool);
    while (std::gcd(stride, pool) != 1) ++stride;
    (group == AtpHeader::kWholeGroups ? atp.root_hash : atp.groups[group].hash) = {
        (offset + (stride * ordinal)) % pool, stride * sums % pool};
    room = std::min(room, static_cast<std::int64_t>(pool / sums));
  }
  // The channels of an all-reduce share their hosts' links.
  if (!tree.needs_receipts)
    wanted = divide_up(wanted, all_reduces_.at({entry.reservation, entry.first_host}));
  const NodeId root = table_.vertices[tree.first_vertex].node;
  tree.slots = fabric_.model_of(root)
                   .aggregation.value_or(Aggregation{})
                   .window.value_or(std::max<std::int64_t>(1, std::min(wanted, room)));
  atp.rehashes = static_cast<std::uint16_t>(
      std::clamp<std::int64_t>(room / tree.slots, 1, std::numeric_limits<std::uint16_t>::max()));
  for (const Adder& adder : entry.adders) atp.adders.push_back(adder.node);
}

}  // namespace netweave
