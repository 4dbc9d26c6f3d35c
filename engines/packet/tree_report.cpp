#include "engines/packet/tree_report.hpp"

#include <algorithm>
#include <map>

#include "core/format.hpp"

namespace netweave {
namespace {

// Returns, for each tree that lost packets, one link that lost them. A link that was down is
// preferred.
std::map<std::uint32_t, TreeLoss> find_losses(const World& world) {
  const TreeTable& trees = world.traffic.table().trees;
  const Topology& topology = world.plan.topology();
  std::map<std::uint32_t, TreeLoss> losses;
  if (trees.trees.empty()) return losses;
  for (const TreeLoss& loss : world.report().tree_losses) {
    // A host's own queue overflows only with what it receives.
    const Link& link = topology.links()[loss.link];
    const bool is_for_host =
        topology.is_host(link.src) ? loss.cause == DropCause::overflow : topology.is_host(link.dst);
    const std::uint32_t tree =
        is_for_host ? trees.members[loss.addressee].tree : trees.vertices[loss.addressee].tree;
    if (!losses.contains(tree) || loss.cause == DropCause::link_down) losses[tree] = loss;
  }
  return losses;
}

TreeOutcomes::Delivery delivery_of(const ConnectionTable& table, const Tree& tree) {
  TreeOutcomes::Delivery all;
  for (std::uint32_t row = tree.first_member; row < tree.first_member + tree.members; ++row) {
    if (!table.trees.members[row].is_destination) continue;
    const TreeEnd* end = table.tree_ends[row].get();
    if (end == nullptr) return {0, 0, kNever};
    all = {std::min(all.bytes, end->delivered_bytes.reported),
           std::min(all.messages, end->messages_delivered.reported),
           std::max(all.time, end->delivered)};
  }
  return all;
}

std::string_view outlook_of(const Tree& tree, DropCause cause) {
  if (tree.successor != kNoId) return "it has yet to be rebuilt";
  if (cause == DropCause::link_down) return "no other tree can be built";
  return tree.recovers ? "its hosts resend, but in vain" : "its hosts do not resend";
}

}  // namespace

TreeOutcomes::TreeOutcomes(const World& world)
    : table_(world.traffic.table().trees), is_broken_(table_.trees.size()) {
  for (const Tree& tree : table_.trees)
    deliveries_.push_back(delivery_of(world.traffic.table(), tree));
  for (const auto& [tree, loss] : find_losses(world))
    is_broken_[tree] = !table_.trees[tree].recovers && table_.trees[tree].successor == kNoId;
}

void TreeOutcomes::complete(const Connection& source, FlowRow& row) const {
  if (source.messages_sent == 0) return;
  const std::uint32_t tree = table_.members[source.tree_member].tree;
  const Delivery& delivery = deliveries_[tree];
  // The bytes are scaled because the row does not count framing.
  row.delivered_bytes =
      static_cast<Bytes>(Wide{delivery.bytes} * row.bytes / std::max<Bytes>(1, source.bytes));
  if (delivery.messages == source.messages_sent) {
    row.delivered = delivery.time;
  } else if (row.status == FlowStatus::finished) {
    // The source has its own sums back, but another destination lacks some.
    row.status = FlowStatus::unfinished;
    row.finish = kNever;
  }
  if (row.status == FlowStatus::unfinished && is_broken_[tree]) row.status = FlowStatus::failed;
}

std::vector<std::string> diagnose_trees(const World& world) {
  const ConnectionTable& table = world.traffic.table();
  const Topology& topology = world.plan.topology();
  const std::map<std::uint32_t, TreeLoss> losses = find_losses(world);
  std::vector<std::string> lines;
  for (std::uint32_t id = 0; id < table.trees.trees.size(); ++id) {
    const Tree& tree = table.trees.trees[id];
    if (tree.state != Tree::State::in_use) continue;
    std::vector<const Connection*> sources;
    for (const TreeMember& member : table.trees.members_of(tree)) {
      if (member.is_source) sources.push_back(&table.connections[member.connection]);
    }
    if (std::ranges::all_of(sources, [](const Connection* source) {
          return source->messages_acknowledged == source->messages_sent;
        })) {
      continue;
    }
    const auto [last, first] = std::ranges::minmax(sources, {}, &Connection::messages_sent);
    const std::string name =
        fmt::format("tree {} of {}, rooted at {},", id, world.workloads[last->workload].name,
                    topology.name(last->dst));
    const auto loss = losses.find(id);
    if (loss != losses.end() && (!tree.recovers || loss->second.cause == DropCause::link_down ||
                                 last->messages_sent == first->messages_sent)) {
      const Link& link = topology.links()[loss->second.link];
      lines.push_back(fmt::format("{} lost packets from {} to {} ({}); {}", name,
                                  topology.name(link.src), topology.name(link.dst),
                                  kDropCauseNames[static_cast<std::size_t>(loss->second.cause)],
                                  outlook_of(tree, loss->second.cause)));
    } else if (last->messages_sent != first->messages_sent) {
      lines.push_back(fmt::format("{} waits for message {} from {}", name, last->messages_sent + 1,
                                  topology.name(last->src)));
    }
  }
  return lines;
}

}  // namespace netweave
