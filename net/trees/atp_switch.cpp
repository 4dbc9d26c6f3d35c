#include "net/trees/atp_switch.hpp"

namespace netweave {

AtpSwitch::AtpSwitch(Wiring wiring, const SwitchModel& model, const SwitchPlan& plan,
                     const Routes& routes, const TrafficFacts& traffic, std::uint64_t seed,
                     const TreeTable& trees)
    : AggregatingSwitch(std::move(wiring), model, plan, routes, traffic, seed, trees),
      pool_size_(model.aggregation ? model.aggregation->pool : 0),
      mark_above_(model.aggregation ? model.aggregation->mark_above : kForever) {}

void AtpSwitch::on_arrival(Arrival& arrival) {
  auto& packet = arrival.as<Packet>();
  const bool is_of_tree = (arrival.port & kLinkFrameBit) == 0 && packet.is_of_tree();
  const TreeVertex* vertex = is_of_tree ? &trees_.vertices[TreeAddress::index_of(packet)] : nullptr;
  if (vertex == nullptr || !trees_.trees[vertex->tree].is_atp()) {
    AggregatingSwitch::on_arrival(arrival);
    return;
  }
  ++packets_taken_;
  if (details_[arrival.port].spec.own_credit_block != 0)
    return_credit(arrival.port, packet, arrival.time);
  if (packet.extension != kNoId) locals().extensions.give(std::exchange(packet.extension, kNoId));

  // What is not added takes as long, or it would overtake the sums and be taken for their loss.
  const Time ready_at = streamable_at(*vertex, arrival) +
                        (packet.kind == PacketKind::contribution ? vertex->latency : 0);
  packet.is_partly_here = false;
  if (ready_at == arrival.time) {
    handle(packet, {arrival.time, arrival.lead});
    return;
  }
  if (vacant_.empty()) {
    vacant_.push_back(static_cast<std::uint32_t>(delayed_.size()));
    delayed_.emplace_back();
  }
  delayed_[vacant_.back()] = packet;
  set_timer(ready_at, kReady, vacant_.back());
  vacant_.pop_back();
}

void AtpSwitch::on_timer(Time now, std::uint8_t kind, std::uint32_t index) {
  if (kind != kReady) {
    AggregatingSwitch::on_timer(now, kind, index);
    return;
  }
  vacant_.push_back(index);
  handle(delayed_[index], {now, 0});
}

void AtpSwitch::handle(const Packet& packet, FineInstant now) {
  const TreeVertex& vertex = trees_.vertices[TreeAddress::index_of(packet)];
  const Tree& tree = trees_.trees[vertex.tree];
  if (tree.is_retired()) return;
  Visitor visitor{packet, AtpHeader::of(packet), vertex, tree, trees_.atp_trees[tree.atp]};
  const bool is_for_server = packet.kind == PacketKind::contribution;
  if (!vertex.is_root() &&
      trees_.members[visitor.atp.server].parent.index == TreeAddress::index_of(packet)) {
    // This is the server's NIC, where the two directions are the other way round.
    pass_on(visitor, is_for_server ? vertex.branches.front().child : vertex.parent, now);
    return;
  }
  is_for_server ? climb(visitor, now) : descend(visitor, now);
}

void AtpSwitch::climb(Visitor& visitor, FineInstant now) {
  const TreeVertex& vertex = visitor.vertex;
  const AtpTree& atp = visitor.atp;
  AtpHeader& header = visitor.header;
  if (header.group != AtpHeader::kWholeGroups) {
    const WorkerGroup& group = atp.groups[header.group];
    if (group.vertex == TreeAddress::index_of(visitor.packet) && !add(visitor, group.workers))
      return;
    if (header.bitmap == group.workers)
      header.bitmap = std::uint64_t{1} << std::exchange(header.group, AtpHeader::kWholeGroups);
  }
  if (!vertex.is_root()) {
    pass_on(visitor, vertex.parent, now);
    return;
  }
  if (atp.groups.size() > 1) {
    if (header.group == AtpHeader::kWholeGroups) {
      if (!add(visitor, first_bits(atp.groups.size()))) return;
    } else if (visitor.packet.is_resent && release(visitor, AtpHeader::kWholeGroups)) {
      // The slot has one bit for a group, and so cannot take a part of one. All will resend.
      atp.counters.flushes.add(id());
    }
  }
  pass_on(visitor, vertex.branches.front().child, now);
}

// A resent packet takes no slot, so that a sum which is split between a switch and the server ends
// up at the server.
bool AtpSwitch::add(Visitor& visitor, std::uint64_t complete) {
  AtpHeader& header = visitor.header;
  const AtpCounters& counters = visitor.atp.counters;
  const bool is_resent = visitor.packet.is_resent;
  Aggregator& slot = slot_for(visitor, header.group);
  if (slot.tag != visitor.tag(header.group)) {
    if (is_resent) return true;
    if (slot.tag.tree == kNoId) {
      counters.slots_used.add(id(), ++slots_used_);
    } else if (!trees_.trees[slot.tag.tree].is_retired()) {
      counters.collisions.add(id());
      header.has_collided = true;
      return true;
    }
    slot = {visitor.tag(header.group)};
  }
  if ((slot.bitmap & header.bitmap) == 0) {
    slot.bitmap |= header.bitmap;
    slot.value += header.value;
  }
  slot.is_marked |= visitor.packet.is_marked;
  if (!is_resent && slot.bitmap != complete) {
    counters.absorbed.add(id());
    return false;
  }
  header.bitmap = slot.bitmap;
  header.value = slot.value;
  visitor.packet.is_marked = slot.is_marked;
  if (is_resent && release(visitor, header.group)) counters.flushes.add(id());
  return true;
}

void AtpSwitch::descend(const Visitor& visitor, FineInstant now) {
  const TreeVertex& vertex = visitor.vertex;
  if (vertex.is_root() && visitor.atp.groups.size() > 1) release(visitor, AtpHeader::kWholeGroups);
  for (int each = 0; each < vertex.groups; ++each)
    release(visitor, static_cast<std::int16_t>(vertex.first_group + each));
  // The root's first branch leads to the server.
  for (const TreeVertex::Branch& branch :
       std::span(vertex.branches).subspan(vertex.is_root() ? 1 : 0))
    pass_on(visitor, branch.child, now);
}

AtpSwitch::Aggregator& AtpSwitch::slot_for(const Visitor& visitor, std::int16_t group) {
  if (pool_.empty()) pool_.resize(pool_size_);
  const SlotHash& hash =
      group == AtpHeader::kWholeGroups ? visitor.atp.root_hash : visitor.atp.groups[group].hash;
  const auto window = static_cast<std::uint64_t>(visitor.tree.slots);
  return pool_[hash.index((visitor.packet.sequence % window) + (visitor.header.rehash * window),
                          pool_size_)];
}

bool AtpSwitch::release(const Visitor& visitor, std::int16_t group) {
  Aggregator& slot = slot_for(visitor, group);
  if (slot.tag != visitor.tag(group)) return false;
  slot = {};
  --slots_used_;
  return true;
}

void AtpSwitch::pass_on(const Visitor& visitor, const TreeAddress& address, FineInstant now) {
  Packet packet = visitor.packet;
  packet.switches = 1;
  address.write_to(packet);
  visitor.header.write_to(packet);
  if (ports_[address.port].queue_bytes > mark_above_ && packet.kind == PacketKind::contribution) {
    packet.is_marked = true;
    count_mark(address.port, packet, now.time);
  }
  ++packets_made_;
  originate(packet, {kOwnPort, 0}, address.port, now);
}

}  // namespace netweave
