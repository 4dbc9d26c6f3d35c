#include "engines/packet/reuse/traffic_meter.hpp"

#include <algorithm>

namespace netweave {

void TrafficMeter::Injection::add(const Injection& other) {
  sent += other.sent;
  first = std::min(first, other.first);
  last = std::max(last, other.last);
}

TrafficMeter::TrafficMeter(Fabric& fabric, const ConnectionTable& table, StopRequest& stop_request,
                           Time delay)
    : table_(table),
      stop_request_(stop_request),
      delay_(delay),
      owners_(table.connections.size()),
      links_(fabric.topology().links().size()) {
  for (const auto& device : fabric.devices()) device->install(*this);
}

void TrafficMeter::assign(ConnectionId connection, std::uint32_t group) {
  is_alarming_.resize(std::max<std::size_t>(is_alarming_.size(), group + 1));
  const Connection& first = table_.connections[connection];
  const TransportProfile& profile = table_.profile_of(first);
  std::fill_n(owners_.begin() + connection, first.qp_count,
              Owner{group, static_cast<std::uint32_t>(profile.header), first.is_control});
}

void TrafficMeter::connect_threads(int threads) {
  counters_.assign(threads, {std::vector<Group>(is_alarming_.size()), {}});
}

void TrafficMeter::watch(const Footprint& footprint, int change) {
  for (const Footprint::Share& share : footprint.shares) links_[share.link].watchers += change;
}

void TrafficMeter::count(const Packet& packet, const Transmission& transmission, int thread) {
  const Owner owner = owners_[packet.connection];
  Counter& counter = counters_[thread];
  OnLink& link = links_[transmission.link];
  if (owner.group == kNoGroup || (is_alarming_[owner.group] && !owner.is_control))
    raise_alarm(transmission, owner.group, counter);
  const bool is_data = packet.carries_data() && !owner.is_control;
  if (is_data) note_use(link, {transmission.time, owner.group});
  if (owner.group == kNoGroup) return;

  Group& group = counter.groups[owner.group];
  auto counted = std::ranges::find(link.by_group, owner.group, &GroupBytes::group);
  if (counted == link.by_group.end()) {
    counted = link.by_group.insert(counted, {owner.group});
    group.links.push_back(transmission.link);
  }
  counted->bytes += transmission.link_bytes;
  counted->has_data |= is_data;
  if (!is_data || !transmission.is_injection) return;
  const Bytes payload = Bytes{packet.wire_bytes} - owner.header;
  group.sent += payload;
  group.injection.add({payload, transmission.time, transmission.time});
}

void TrafficMeter::raise_alarm(const Transmission& transmission, std::uint32_t group,
                               Counter& counter) {
  OnLink& link = links_[transmission.link];
  if (!link.alarm) counter.alarmed.push_back(transmission.link);
  const Alarm before = link.alarm.value_or(Alarm{group});
  link.alarm =
      Alarm{before.group == group ? group : kNoGroup, before.is_foreign || group == kNoGroup};
  if (link.watchers != 0) stop_request_.stop_at(transmission.time + delay_);
}

void TrafficMeter::note_use(OnLink& link, LastUse use) {
  auto& [latest, other] = link.last_uses;
  LastUse& entry = latest.group == use.group ? latest : other;
  if (use.time > entry.time) entry = use;
  if (other.time > latest.time) std::swap(latest, other);
}

std::vector<std::pair<LinkId, TrafficMeter::Alarm>> TrafficMeter::take_alarms() {
  std::vector<std::pair<LinkId, Alarm>> alarms;
  for (Counter& counter : counters_) {
    for (const LinkId link : counter.alarmed)
      alarms.emplace_back(link, std::exchange(links_[link].alarm, std::nullopt).value_or(Alarm{}));
    counter.alarmed.clear();
  }
  return alarms;
}

TrafficMeter::Injection TrafficMeter::take_injection(std::uint32_t group) {
  Injection injection;
  for (Counter& counter : counters_)
    injection.add(std::exchange(counter.groups[group].injection, {}));
  return injection;
}

GroupTraffic TrafficMeter::take_traffic(std::uint32_t group) {
  GroupTraffic traffic;
  for (Counter& counter : counters_) {
    Group& own = counter.groups[group];
    traffic.sent += std::exchange(own.sent, 0);
    for (const LinkId link : own.links) {
      std::vector<GroupBytes>& by_group = links_[link].by_group;
      const auto counted = std::ranges::find(by_group, group, &GroupBytes::group);
      traffic.links[link] = {counted->bytes, counted->has_data};
      by_group.erase(counted);
    }
    own.links.clear();
  }
  return traffic;
}

bool TrafficMeter::was_alone(std::uint32_t group, const Footprint& footprint, Time time) const {
  return std::ranges::all_of(footprint.shares, [&](const Footprint::Share& share) {
    const auto& [latest, other] = links_[share.link].last_uses;
    return (latest.group == group ? other : latest).time < time;
  });
}

}  // namespace netweave
