// The part of Host that sends into reduction trees and receives from them.
#include "transport/host.hpp"
#include "transport/paths/fixed_path.hpp"

namespace netweave {
namespace {

// Lets the sender go as far as the packet that takes the last free slot.
void fill_slots(Sender& sender, const Tree& tree, TreeEnd::Progress& end) {
  if (tree.slots == 0) return;
  for (; !end.unslotted.empty() && end.slotted < end.done.expected() + end.window; ++end.slotted) {
    Bytes& left = end.unslotted.front();
    const Bytes payload = std::min(left, tree.payload);
    left -= payload;
    if (left == 0) end.unslotted.pop();
    end.slotted_bytes += payload + sender.profile().header;
  }
  sender.allow(end.slotted_bytes);
}

}  // namespace

TreeEnd& Host::tree_end(std::uint32_t member) {
  std::unique_ptr<TreeEnd>& end = table_.tree_ends[member];
  if (!end) end = std::make_unique<TreeEnd>();
  return *end;
}

void Host::send_into_tree(ConnectionId id, Bytes bytes) {
  Connection& connection = table_.connections[id];
  const std::uint32_t row = connection.tree_member;
  if (table_.trees.trees[table_.trees.members[row].tree].successor != kNoId)
    tree_end(row).messages.push_back(bytes);
  queue_for_tree(row, bytes);
  if (connection.sender) schedule(*connection.sender, now_);
}

void Host::queue_for_tree(std::uint32_t row, Bytes bytes) {
  const TreeMember& member = table_.trees.members[row];
  const Tree& tree = table_.trees.trees[member.tree];
  if (tree.is_atp() && table_.trees.atp_trees[tree.atp].server == row) {
    add_own_message(row, bytes);
    return;
  }
  Connection& connection = table_.connections[member.connection];
  TreeEnd::Progress& end = tree_end(row).progress;
  if (!connection.sender) {
    Packet blank = blank_packet(member.connection);
    blank.kind = PacketKind::contribution;
    member.parent.write_to(blank);
    auto paths = tree.is_atp() ? open_worker(row, blank) : std::make_unique<FixedPath>(0);
    const Rate rate = details_[member.parent.port].spec.rate;
    connection.sender =
        std::make_unique<Sender>(table_.profile_of(connection), blank, rate, std::move(paths),
                                 facts_of(member.connection, rate));
    connection.sender->scheduling = {.next_sample = connection.is_probed ? now_ : kForever,
                                     .port = member.parent.port,
                                     .is_in_server = connection.is_in_server};
    end.sender = connection.sender.get();
    end.window = tree.slots;
  }
  connection.sender->add_message(bytes);
  if (tree.slots != 0) end.unslotted.push(bytes);
  fill_slots(*connection.sender, tree, end);
}

void Host::restart_in_tree(std::uint32_t row, const TreeRestart& restart, Time now) {
  now_ = now;
  const TreeMember& member = table_.trees.members[row];
  TreeEnd& end = tree_end(row);
  const std::int64_t packets_before = end.packets_before_tree;
  end.progress = {};
  end.packets_done.position = end.packets_before_tree = restart.packets;
  end.messages_done.position = end.messages_delivered.position = restart.messages;
  end.delivered_bytes.position = restart.bytes;
  if (!member.is_source) return;

  Connection& connection = table_.connections[member.connection];
  if (const std::unique_ptr<Sender> old = std::move(connection.sender)) {
    unlist(*old);
    const std::int64_t finished = restart.packets - packets_before;
    connection.packets += finished;
    connection.retransmitted += old->retransmitted() + old->packets_sent() - finished;
    connection.timeouts += old->timeouts();
  }
  for (const Bytes bytes : std::span(end.messages).subspan(restart.messages))
    queue_for_tree(row, bytes);
  if (!connection.sender) return;
  connection.sender->scheduling.pacing_timer = now;
  set_timer(now, kPacing, member.connection);
}

void Host::on_tree_packet(const Packet& packet, Lead lead) {
  const std::uint32_t row = TreeAddress::index_of(packet);
  const TreeMember& member = table_.trees.members[row];
  const Tree& tree = table_.trees.trees[member.tree];
  if (tree.is_retired()) return;
  if (tree.is_atp()) {
    on_atp_packet(packet, row, lead);
    return;
  }
  TreeEnd& end = tree_end(row);
  if (packet.kind == PacketKind::sum && tree.needs_receipts) {
    Packet receipt = tree.blank;
    receipt.kind = PacketKind::receipt;
    receipt.sequence = packet.sequence;
    member.parent.write_to(receipt);
    send_control(member.parent.port, receipt, {now_, lead});
  }
  if (packet.kind == PacketKind::sum) take_sum(packet, end);
  if (packet.kind == PacketKind::release || !tree.needs_receipts) free_slot(packet, member, end);
}

void Host::take_sum(const Packet& packet, TreeEnd& end) {
  ReorderMap& arrived = end.progress.arrived;
  const std::int64_t number = widen(packet.sequence, arrived.expected());
  if (arrived.has(number)) return;
  const Connection& any_source = table_.connections[packet.connection];
  progress_.delivered_bytes +=
      end.delivered_bytes.add(packet.wire_bytes - table_.profile_of(any_source).header);
  progress_.last_progress = now_;
  for (auto messages = end.messages_delivered.add(arrived.add(number, packet.ends_message));
       messages > 0; --messages) {
    end.delivered = now_ + (any_source.is_in_server ? 0 : nic_latency_);
    begin_passage({Passage::Kind::sum, packet.connection, 1});
  }
}

void Host::free_slot(const Packet& packet, const TreeMember& member, TreeEnd& end) {
  ReorderMap& done = end.progress.done;
  const std::int64_t number = widen(packet.sequence, done.expected());
  if (done.has(number)) return;
  done.add(number, false);
  Sender& sender = *end.progress.sender;
  Packet ack{};
  ack.kind = PacketKind::ack;
  ack.sequence = packet.sequence;
  ack.expected = static_cast<std::uint32_t>(done.expected());
  const int messages = sender.on_reply(ack, {}, now_);
  // The packets behind this one may have waited for a late source just as long.
  sender.restart_timeout(now_);
  fill_slots(sender, table_.trees.trees[member.tree], end.progress);
  schedule(sender, now_);
  count_done(packet, member, end, messages);
}

void Host::count_done(const Packet& packet, const TreeMember& member, TreeEnd& end, int messages) {
  if (end.packets_done.add(1) > 0 && is_logging_) {
    // A release does not say how large its packet was.
    const Bytes payload =
        packet.kind == PacketKind::sum
            ? packet.wire_bytes - table_.profile_of(table_.connections[member.connection]).header
            : table_.trees.trees[member.tree].payload;
    log_.push_back({now_, member.connection, HostEvent::Kind::arrival, payload});
  }
  if (const std::int64_t news = end.messages_done.add(messages); news > 0)
    begin_passage({Passage::Kind::acknowledgement, member.connection, news});
}

}  // namespace netweave
