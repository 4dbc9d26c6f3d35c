#include "transport/atp_server.hpp"

#include <algorithm>

namespace netweave {

AtpServer::AtpServer(const Tree& tree, const AtpTree& atp, const TreeMember& member)
    : tree_(tree),
      atp_(atp),
      groups_(std::ssize(atp.groups)),
      own_weight_(member.is_source ? AtpHeader::weight_of(member.host) : 0),
      own_packets_(member.is_source ? 0 : kForever),
      window_(tree.slots) {}

std::optional<Packet> AtpServer::add(const Packet& packet) {
  const std::int64_t number = widen(packet.sequence, sums_.first());
  // A worker sends n only once it has n - window, which all others sent only once they had theirs.
  const std::int64_t needed = number - (2 * tree_.slots) + 1;
  sums_.drop_below(needed);
  workers_.drop_below(needed * groups_);
  if (number < sums_.first()) return std::nullopt;
  while (sums_.past_last() <= number) {
    sums_.push({});
    for (std::int64_t group = 0; group < groups_; ++group) workers_.push(0);
  }
  const AtpHeader header = AtpHeader::of(packet);
  Sum& sum = sums_[number];
  sum.wire_bytes = packet.wire_bytes;
  sum.ends_message = packet.ends_message;
  sum.is_marked |= packet.is_marked;
  sum.rehash = header.rehash;
  merge(number, header);
  return answer(number);
}

// Nothing can be taken out of a partial sum, so one that overlaps what is here is of no use. Its
// workers will resend. A complete one replaces all.
void AtpServer::merge(std::int64_t number, const AtpHeader& header) {
  Sum& sum = sums_[number];
  const std::uint64_t all = first_bits(groups_);
  if (sum.whole_groups == all) return;
  sum.has_collided |= header.has_collided;
  if (header.group == AtpHeader::kWholeGroups) {
    if (header.bitmap == all) sum.begun_groups = sum.value = 0;
    if ((sum.begun_groups & header.bitmap) != 0) return;
    sum.begun_groups |= header.bitmap;
    sum.whole_groups |= header.bitmap;
  } else {
    const std::uint64_t group = std::uint64_t{1} << header.group;
    std::uint64_t& workers = workers_[(number * groups_) + header.group];
    if ((sum.whole_groups & group) != 0 || (workers & header.bitmap) != 0) return;
    workers |= header.bitmap;
    sum.begun_groups |= group;
    if (workers == atp_.groups[header.group].workers) sum.whole_groups |= group;
  }
  sum.value += header.value;
}

std::optional<Packet> AtpServer::add_own() {
  const std::int64_t number = own_packets_++;
  return sums_.holds(number) ? answer(number) : std::nullopt;
}

// Once a window, a mark halves it, and otherwise it grows by an Ethernet frame. ATP's workers each
// work this out. Here the server tells them, as one with a larger window than the others would
// time out again and again.
void AtpServer::adjust_window(std::int64_t number, const Sum& sum) {
  constexpr Bytes kStep = 1500;
  if (number < round_ends_at_) return;
  const Bytes step = std::max<Bytes>(1, kStep / std::max<Bytes>(tree_.payload, sum.wire_bytes));
  window_ = std::clamp<std::int64_t>(sum.is_marked ? window_ / 2 : window_ + step, 1, tree_.slots);
  round_ends_at_ = number + window_;
}

// After a collision, the packet that takes this one's place in the window tries another slot.
std::optional<Packet> AtpServer::answer(std::int64_t number) {
  Sum& sum = sums_[number];
  if (sum.whole_groups != first_bits(groups_) || number >= own_packets_) return std::nullopt;
  if (sum.window == 0) {
    adjust_window(number, sum);
    sum.window = static_cast<std::uint32_t>(window_);
  }
  Packet packet = tree_.blank;
  packet.kind = PacketKind::sum;
  packet.sequence = static_cast<std::uint32_t>(number);
  packet.wire_bytes = sum.wire_bytes;
  packet.ends_message = sum.ends_message;
  packet.is_marked = sum.is_marked;
  packet.traffic_class = tree_.data_class;
  const AtpHeader header{.value = sum.value + AtpHeader::value_of(own_weight_, packet.sequence),
                         .rehash = sum.rehash,
                         .next_rehash = static_cast<std::uint16_t>(
                             (sum.rehash + (sum.has_collided ? 1 : 0)) % atp_.rehashes),
                         .window = sum.window};
  header.write_to(packet);
  return packet;
}

}  // namespace netweave
