#include "collectives/group_shape.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace netweave {
namespace {

double gigabytes(Rate rate) { return static_cast<double>(rate) / 8e9; }

void place_ranks(GroupShape& shape, const std::vector<HostId>& hosts, const Network& network) {
  std::map<std::uint32_t, std::uint32_t> index_of;
  for (const HostId host : hosts) {
    const HostPlace place = network.place(host);
    const auto [entry, is_new] = index_of.try_emplace(place.server, shape.servers.size());
    if (is_new) shape.servers.emplace_back();
    std::vector<Rank>& server = shape.servers[entry->second];
    server.push_back(shape.ranks());
    shape.places.push_back(
        {entry->second, static_cast<std::uint32_t>(server.size() - 1), place.nic});
  }
  shape.fewest_local = shape.nics = shape.ranks();
  for (const std::vector<Rank>& server : shape.servers) {
    std::set<std::uint32_t> nics;
    for (const Rank rank : server) nics.insert(shape.places[rank].nic);
    shape.nics = std::min(shape.nics, std::ssize(nics));
    shape.fewest_local = std::min(shape.fewest_local, std::ssize(server));
    shape.most_local = std::max(shape.most_local, std::ssize(server));
  }
}

void measure_paths(GroupShape& shape, const std::vector<HostId>& hosts, const Network& network) {
  const auto full = std::ranges::max_element(shape.servers, {}, std::ranges::size);
  if (full->size() > 1) shape.inside = network.path(hosts[(*full)[0]], hosts[(*full)[1]]);
  if (shape.server_count() == 1) return;
  shape.between.rate = std::numeric_limits<Rate>::max();
  HostId last = hosts[shape.servers.back().front()];
  for (const std::vector<Rank>& server : shape.servers) {
    const PathFacts hop = network.path(last, hosts[server.front()]);
    shape.between = {std::min(shape.between.rate, hop.rate), shape.between.delay + hop.delay};
    last = hosts[server.front()];
  }
  shape.between.delay /= shape.server_count();
}

// What NCCL's search comes to on a server whose GPUs meet at one switch (graph/search.cc).
void count_channels(GroupShape& shape, const NcclOptions& options) {
  constexpr double kSlowestLocalRing = 20;
  constexpr double kFastestNetworkRing = 50;
  constexpr double kMostRings = 32;
  const bool is_ampere = options.architecture == Architecture::ampere;
  const double local = gigabytes(shape.inside.rate);
  double rings = 0;
  double total = local;
  if (shape.server_count() == 1) {
    const double most = options.architecture == Architecture::blackwell ? 16 : 12;
    rings = std::clamp(std::round(local / kSlowestLocalRing), 1.0, most);
  } else {
    const double nic = gigabytes(shape.between.rate);
    const auto nics = static_cast<double>(shape.nics);
    rings = std::min(nics * std::ceil(nic / kFastestNetworkRing), kMostRings);
    total = local > 0 ? std::min(local, nics * nic) : nic;
    const double each = total / rings;
    if (each >= 25 && (is_ampere || each >= 50 || rings <= 4))
      rings = std::min(2 * rings, kMostRings);
  }
  shape.rings = static_cast<int>(rings);
  shape.ring_bandwidth = total / rings;
  shape.local_bandwidth = local > 0 ? local : total;
  shape.channels = std::clamp(2 * shape.rings, options.least_channels, options.most_channels);
}

}  // namespace

GroupShape::GroupShape(const std::vector<HostId>& hosts, const Network& network,
                       const NcclOptions& options) {
  place_ranks(*this, hosts, network);
  if (ranks() < 2) return;
  measure_paths(*this, hosts, network);
  count_channels(*this, options);
}

bool GroupShape::is_like(const GroupShape& other) const {
  const auto figures_of = [](const GroupShape& shape) {
    return std::tie(shape.inside.rate, shape.inside.delay, shape.between.rate, shape.between.delay,
                    shape.nics, shape.channels, shape.servers);
  };
  if (figures_of(*this) != figures_of(other)) return false;
  for (const std::vector<Rank>& server : servers) {
    for (const Rank one : server) {
      for (const Rank two : server) {
        if ((places[one].nic == places[two].nic) !=
            (other.places[one].nic == other.places[two].nic))
          return false;
      }
    }
  }
  return true;
}

}  // namespace netweave
