#include "engines/packet/reuse/footprint.hpp"

#include <algorithm>

#include "core/fine_time.hpp"

namespace netweave {

void GroupTraffic::add(const GroupTraffic& other) {
  sent += other.sent;
  for (const auto& [id, link] : other.links) {
    links[id].bytes += link.bytes;
    links[id].has_data |= link.has_data;
  }
}

Footprint::Footprint(const GroupTraffic& traffic, Bytes sent, Time overhead,
                     const Topology& topology) {
  for (const auto& [id, use] : traffic.links) {
    const Link& link = topology.links()[id];
    const auto scaled = static_cast<Bytes>(Wide{use.bytes} * sent / traffic.sent);
    const Time busy = time_for(scaled, link.spec.rate);
    bytes.emplace_back(id, scaled);
    shares.push_back({id, use.has_data ? std::max<Time>(1, busy) : 0});
    least_time = std::max(least_time, busy + overhead);
    is_in_server &= topology.is_in_server(link);
  }
  constexpr std::int64_t kSteadyLoad = kFullLoad * 7 / 8;
  for (Share& share : shares) {
    share.load = static_cast<Time>(((Wide{share.load} * kFullLoad) + least_time - 1) / least_time);
    is_bursty &= share.load < kSteadyLoad;
  }
}

}  // namespace netweave
