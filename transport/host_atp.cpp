// The part of Host that is a worker or the parameter server of an ATP tree.
#include <stdexcept>

#include "transport/host.hpp"

namespace netweave {
namespace {

// Puts into each packet's entropy which slot the server has named for its place in the window.
class SlotChoice final : public PathSelector {
 public:
  explicit SlotChoice(const TreeEnd::Progress& end) : end_(end) {}

  Entropy next(Time /*now*/) override {
    return end_
        .rehashes[static_cast<std::uint32_t>(end_.sender->next_sequence()) % end_.rehashes.size()];
  }

 private:
  const TreeEnd::Progress& end_;
};

}  // namespace

std::unique_ptr<PathSelector> Host::open_worker(std::uint32_t row, Packet& blank) {
  const TreeMember& member = table_.trees.members[row];
  const Tree& tree = table_.trees.trees[member.tree];
  const AtpHeader header{.group = member.group,
                         .bitmap = std::uint64_t{1} << member.bit,
                         .value = AtpHeader::weight_of(member.host)};
  header.write_to(blank);
  TreeEnd::Progress& end = tree_end(row).progress;
  end.rehashes.assign(tree.slots, 0);
  return std::make_unique<SlotChoice>(end);
}

AtpServer& Host::server_at(std::uint32_t row) {
  std::unique_ptr<AtpServer>& server = tree_end(row).progress.server;
  const TreeMember& member = table_.trees.members[row];
  const Tree& tree = table_.trees.trees[member.tree];
  if (!server) server = std::make_unique<AtpServer>(tree, table_.trees.atp_trees[tree.atp], member);
  return *server;
}

void Host::add_own_message(std::uint32_t row, Bytes bytes) {
  const Bytes payload = table_.trees.trees[table_.trees.members[row].tree].payload;
  for (Bytes left = std::max<Bytes>(1, divide_up(bytes, payload)); left > 0; --left) {
    if (const std::optional<Packet> sum = server_at(row).add_own()) serve_sum(row, *sum, 0);
  }
}

void Host::on_atp_packet(const Packet& packet, std::uint32_t row, Lead lead) {
  const TreeMember& member = table_.trees.members[row];
  const AtpTree& atp = table_.trees.atp_trees[table_.trees.trees[member.tree].atp];
  if (packet.kind == PacketKind::contribution) {
    atp.counters.server_packets.add(id());
    if (const std::optional<Packet> sum = server_at(row).add(packet)) serve_sum(row, *sum, lead);
    return;
  }
  TreeEnd& end = tree_end(row);
  TreeEnd::Progress& progress = end.progress;
  const std::int64_t number = widen(packet.sequence, progress.done.expected());
  if (progress.done.has(number)) return;
  const AtpHeader header = AtpHeader::of(packet);
  progress.rehashes[packet.sequence % progress.rehashes.size()] = header.next_rehash;
  if (number >= progress.done.past_highest()) progress.window = header.window;
  if (packet.is_marked) count_echo(now_);
  if (packet.kind == PacketKind::sum) take_checked_sum(packet, atp, end);
  free_slot(packet, member, end);
}

void Host::take_checked_sum(const Packet& packet, const AtpTree& atp, TreeEnd& end) {
  if (AtpHeader::of(packet).value != AtpHeader::value_of(atp.total_weight, packet.sequence))
    throw std::logic_error("a sum of an ATP tree does not hold each source's part once");
  atp.counters.checked_sums.add(id());
  take_sum(packet, end);
}

// The answer leaves once its last part has reached the host's memory, and it has come back.
void Host::serve_sum(std::uint32_t row, Packet sum, Lead lead) {
  const TreeMember& member = table_.trees.members[row];
  const Tree& tree = table_.trees.trees[member.tree];
  TreeEnd& end = tree_end(row);
  const std::int64_t number = widen(sum.sequence, end.progress.done.expected());
  const bool is_new = !end.progress.done.has(number);
  const int messages = is_new ? end.progress.done.add(number, sum.ends_message) : 0;
  const Packet own = sum;

  const AtpHeader header = AtpHeader::of(sum);
  if (tree.needs_receipts) {
    sum.kind = PacketKind::release;
    sum.wire_bytes = tree.blank.wire_bytes;
    sum.traffic_class = tree.blank.traffic_class;
  }
  member.parent.write_to(sum);
  header.write_to(sum);
  if (nic_latency_ == 0) {
    send_control(member.parent.port, sum, {now_, lead});
  } else {
    end.progress.answers.push(sum);
    set_timer(now_ + (2 * nic_latency_), kAnswer, row);
  }
  if (!is_new) return;
  take_checked_sum(own, table_.trees.atp_trees[tree.atp], end);
  if (member.is_source) count_done(own, member, end, messages);
}

void Host::send_answer(std::uint32_t row) {
  const TreeMember& member = table_.trees.members[row];
  if (table_.trees.trees[member.tree].is_retired()) return;
  Ring<Packet>& answers = tree_end(row).progress.answers;
  send_control(member.parent.port, answers.front(), {now_, 0});
  answers.pop();
}

}  // namespace netweave
