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
      headers_(table.connections.size()),
      links_(tap_.watchers.size()) {
  for (const auto& device : fabric.devices()) device->install(tap_);
}

void TrafficMeter::assign(ConnectionId connection, std::uint32_t group) {
  groups_.resize(std::max<std::size_t>(groups_.size(), group + 1));
  tap_.is_alarming.resize((2 * groups_.size()) + 1);
  const Connection& first = table_.connections[connection];
  std::fill_n(tap_.owner_of.begin() + connection, first.lanes,
              data_owner(group) + (first.is_control ? 1 : 0));
  const TransportProfile& profile =
      first.is_of_tree() ? *table_.tree_profiles[table_.trees.members[first.tree_member].tree]
                         : table_.profile_of(first);
  std::fill_n(headers_.begin() + connection, first.lanes,
              static_cast<std::uint32_t>(profile.header));
}

void TrafficMeter::set_alarming(std::uint32_t group, bool is_alarming) {
  tap_.is_alarming[data_owner(group)] = is_alarming ? 1 : 0;
}

void TrafficMeter::watch(const Footprint& footprint, int change) {
  for (const Footprint::Share& share : footprint.shares) tap_.watchers[share.link] += change;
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
  OnLink& link = links_[packet.link];
  if (tap_.is_alarming[owner] != 0) {
    if (!link.alarm) alarmed_.push_back(packet.link);
    const Alarm before = link.alarm.value_or(Alarm{number});
    link.alarm =
        Alarm{before.group == number ? number : kOutsider, before.is_foreign || owner == 0};
  }
  const bool is_data = packet.carries_data && (owner == 0 || owner == data_owner(number));
  if (is_data) note_use(link, {packet.time, number});
  if (owner == 0) return;

  Group& group = groups_[number];
  auto tally = std::ranges::find(link.tallies, number, &Tally::group);
  if (tally == link.tallies.end()) {
    tally = link.tallies.insert(tally, {number});
    group.links.push_back(packet.link);
  }
  tally->bytes += packet.link_bytes;
  tally->has_data |= is_data;
  if (!is_data || packet.fresh_bytes == 0) return;
  const Bytes payload = Bytes{packet.fresh_bytes} - headers_[packet.connection];
  group.sent += payload;
  group.flow = {group.flow.sent + payload, std::min(group.flow.first, packet.time),
                std::max(group.flow.last, packet.time)};
}

void TrafficMeter::note_use(OnLink& link, LastUse use) {
  auto& [latest, other] = link.last_uses;
  LastUse& entry = latest.group == use.group ? latest : other;
  if (use.time > entry.time) entry = use;
  if (other.time > latest.time) std::swap(latest, other);
}

std::vector<std::pair<LinkId, TrafficMeter::Alarm>> TrafficMeter::take_alarms() {
  std::vector<std::pair<LinkId, Alarm>> alarms;
  alarms.reserve(alarmed_.size());
  for (const LinkId link : alarmed_)
    alarms.emplace_back(link, std::exchange(links_[link].alarm, std::nullopt).value_or(Alarm{}));
  alarmed_.clear();
  return alarms;
}

GroupTraffic TrafficMeter::take_traffic(std::uint32_t group) {
  Group& own = groups_[group];
  GroupTraffic traffic{{}, std::exchange(own.sent, 0)};
  for (const LinkId link : own.links) {
    std::vector<Tally>& tallies = links_[link].tallies;
    const auto tally = std::ranges::find(tallies, group, &Tally::group);
    traffic.links[link] = {tally->bytes, tally->has_data};
    tallies.erase(tally);
  }
  own.links.clear();
  return traffic;
}

bool TrafficMeter::was_alone(std::uint32_t group, const Footprint& footprint, Time time) const {
  return std::ranges::all_of(footprint.shares, [&](const Footprint::Share& share) {
    const auto& [latest, other] = links_[share.link].last_uses;
    return (latest.group == group ? other : latest).time < time;
  });
}

}  // namespace netweave
