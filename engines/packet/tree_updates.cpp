#include "engines/packet/tree_updates.hpp"

#include <algorithm>
#include <map>

#include "transport/host.hpp"

namespace netweave {
namespace {

// The messages that every host of the tree is done with.
Host::TreeRestart restart_of(const ConnectionTable& table, const Tree& tree, const Split& split) {
  Host::TreeRestart restart{.messages = kForever};
  std::span<const Bytes> sizes;
  for (std::uint32_t row = tree.first_member; row < tree.first_member + tree.members; ++row) {
    const TreeMember& member = table.trees.members[row];
    if (!split.is_here(member.host)) continue;
    const TreeEnd* end = table.tree_ends[row].get();
    if (end == nullptr) {
      restart.messages = 0;
      break;
    }
    if (member.is_source) {
      restart.messages = std::min(restart.messages, end->messages_done.reported);
      sizes = end->messages;
    }
    if (member.is_destination)
      restart.messages = std::min(restart.messages, end->messages_delivered.reported);
  }
  // An MPI rank without any of the sources does not know the sizes.
  const Ranks& ranks = split.ranks();
  restart.messages = ranks.least(restart.messages);
  for (const Bytes size : sizes.first(sizes.empty() ? 0 : restart.messages)) {
    restart.bytes += size;
    restart.packets += std::max<Bytes>(1, divide_up(size, tree.payload));
  }
  return {restart.messages, ranks.most(restart.packets), ranks.most(restart.bytes)};
}

}  // namespace

Time TreeUpdates::next_time() const {
  const TreeTable& trees = table_.trees;
  return trees.rebuilds_made == trees.rebuilds.size() ? kForever
                                                      : trees.rebuilds[trees.rebuilds_made].time;
}

std::optional<StopCause> TreeUpdates::act(Time now) {
  TreeTable& trees = table_.trees;
  for (; next_time() <= now; ++trees.rebuilds_made)
    replace(trees.trees[trees.rebuilds[trees.rebuilds_made].tree], now);
  return std::nullopt;
}

Time TreeUpdates::awaited_before(Time next_event) const {
  if (next_time() >= next_event) return next_event;
  const TreeTable& trees = table_.trees;
  const auto is_waiting = [&](const TreeMember& member) {
    if (!member.is_source) return false;
    const Connection& source = table_.connections[member.connection];
    return source.messages_acknowledged != source.messages_sent;
  };
  const auto is_awaited = [&](const TreeTable::Rebuild& rebuild) {
    const Tree& tree = trees.trees[rebuild.tree];
    return tree.state == Tree::State::in_use && tree.blank.connection != kNoId &&
           std::ranges::any_of(trees.members_of(tree), is_waiting);
  };
  const auto left = std::span(trees.rebuilds).subspan(trees.rebuilds_made);
  return fabric_.split().ranks().any(std::ranges::any_of(left, is_awaited)) ? next_time()
                                                                            : next_event;
}

void TreeUpdates::replace(Tree& old, Time now) {
  TreeTable& trees = table_.trees;
  Tree& tree = trees.trees[old.successor];
  old.state = Tree::State::retired;
  tree.state = Tree::State::in_use;
  tree.blank.connection = old.blank.connection;
  if (old.blank.connection == kNoId) return;  // on a testbed that lacks its connections

  const Host::TreeRestart restart = restart_of(table_, old, fabric_.split());
  std::map<HostId, std::uint32_t> old_rows;
  for (std::uint32_t row = old.first_member; row < old.first_member + old.members; ++row)
    old_rows[trees.members[row].host] = row;
  for (std::uint32_t row = tree.first_member; row < tree.first_member + tree.members; ++row) {
    TreeMember& member = trees.members[row];
    const std::uint32_t old_row = old_rows.at(member.host);
    if (member.is_source) {
      member.connection = trees.members[old_row].connection;
      table_.connections[member.connection].tree_member = row;
      table_.connections[member.connection].dst = trees.vertices[tree.first_vertex].node;
    }
    table_.tree_ends[row] = std::move(table_.tree_ends[old_row]);
    if (!table_.tree_ends[row]) continue;
    dynamic_cast<Host&>(*fabric_.devices()[member.host]).restart_in_tree(row, restart, now);
    if (note_timer_) note_timer_(member.host);
  }
}

}  // namespace netweave
