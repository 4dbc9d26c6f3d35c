#include "app/reuse/traffic_meter.hpp"

#include <algorithm>

namespace netweave {
namespace {

// The tap's owners: 0 is outsiders, and then each group has one for data and one for credits.
constexpr std::uint32_t data_owner(std::uint32_t group) { return (2 * group) + 1; }

}  // namespace

TrafficMeter::TrafficMeter(Fabric& fabric, const ConnectionTable& table, Bell& bell, Time delay)
    : fabric_(fabric),
      table_(table),
      tap_{.owner_of = std::vector<std::uint32_t>(table.connections.size()),
           .is_alarming = {1},
           .watchers = std::vector<std::uint32_t>(fabric.topology().links().size()),
           .bell = &bell,
           .delay = delay},
      last_uses_(tap_.watchers.size()) {
  for (const auto& device : fabric.devices()) device->install(tap_);
}

void TrafficMeter::assign(ConnectionId connection, std::uint32_t group) {
  groups_.resize(std::max<std::size_t>(groups_.size(), group + 1));
  tap_.is_alarming.resize((2 * groups_.size()) + 1);
  const Connection& first = table_.connections[connection];
  std::fill_n(tap_.owner_of.begin() + connection, first.lanes,
              data_owner(group) + (first.is_control ? 1 : 0));
}

void TrafficMeter::set_alarming(std::uint32_t group, bool is_alarming) {
  tap_.is_alarming[data_owner(group)] = is_alarming ? 1 : 0;
}

void TrafficMeter::watch(const Footprint& footprint, int change) {
  for (const Footprint::Share& share : footprint.data_links) tap_.watchers[share.link] += change;
}

void TrafficMeter::read() {
  for (ThreadLocals& locals : fabric_.thread_locals()) {
    for (const Transmission& packet : locals.transmissions) count(packet);
    locals.transmissions.clear();
  }
}

void TrafficMeter::count(const Transmission& packet) {
  const std::uint32_t owner = tap_.owner_of[packet.connection];
  const std::uint32_t number = owner == 0 ? kOutsider : (owner - 1) / 2;
  if (tap_.is_alarming[owner] != 0) {
    Alarm& alarm = alarms_.try_emplace(packet.link, Alarm{number}).first->second;
    alarm = {alarm.group == number ? number : kOutsider, alarm.is_foreign || owner == 0};
  }
  const bool is_data = packet.carries_data && (owner == 0 || owner == data_owner(number));
  if (is_data) note_use(packet, number);
  if (owner == 0) return;

  Group& group = groups_[number];
  GroupTraffic::OnLink& link = group.links[packet.link];
  link = {link.bytes + packet.link_bytes, link.has_data || is_data};
  if (!is_data || packet.fresh_bytes == 0) return;
  const Connection& connection = table_.connections[packet.connection];
  const TransportProfile& profile =
      connection.is_of_tree()
          ? *table_.tree_profiles[table_.trees.members[connection.tree_member].tree]
          : table_.profile_of(connection);
  const Bytes payload = packet.fresh_bytes - profile.header;
  group.sent += payload;
  group.flow = {group.flow.sent + payload, std::min(group.flow.first, packet.time),
                std::max(group.flow.last, packet.time)};
}

void TrafficMeter::note_use(const Transmission& packet, std::uint32_t group) {
  auto& [latest, other] = last_uses_[packet.link];
  LastUse& entry = latest.group == group ? latest : other;
  if (packet.time > entry.time) entry = {packet.time, group};
  if (other.time > latest.time) std::swap(latest, other);
}

GroupTraffic TrafficMeter::take_traffic(std::uint32_t group) {
  Group& own = groups_[group];
  GroupTraffic traffic{{own.links.begin(), own.links.end()}, std::exchange(own.sent, 0)};
  if (!own.links.empty()) own.links.clear();
  return traffic;
}

bool TrafficMeter::was_alone(std::uint32_t group, const Footprint& footprint, Time time) const {
  return std::ranges::all_of(footprint.data_links, [&](const Footprint::Share& share) {
    const auto& [latest, other] = last_uses_[share.link];
    return (latest.group == group ? other : latest).time < time;
  });
}

}  // namespace netweave
