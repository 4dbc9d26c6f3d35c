#pragma once

#include <vector>

#include "collectives/options.hpp"
#include "core/messaging.hpp"

namespace netweave {

// How a group's ranks lie in the cluster, and the channels that NCCL's search would find there.
struct GroupShape {
  struct Place {
    std::uint32_t server = 0;  // an index into `servers`
    std::uint32_t local = 0;   // an index into that server's ranks
    std::uint32_t nic = 0;
  };

  GroupShape(const std::vector<HostId>& hosts, const Network& network, const NcclOptions& options);

  // Whether they differ only in which NICs they have, so that plans for them are the same.
  [[nodiscard]] bool is_like(const GroupShape& other) const;
  [[nodiscard]] Rank ranks() const { return static_cast<Rank>(places.size()); }
  [[nodiscard]] std::int64_t server_count() const { return std::ssize(servers); }
  [[nodiscard]] const std::vector<Rank>& server_of(Rank rank) const {
    return servers[places[rank].server];
  }
  [[nodiscard]] bool share_a_server(Rank one, Rank other) const {
    return places[one].server == places[other].server;
  }
  // Of the rank through whose NIC a channel enters a server. Channels take the NICs in turn.
  [[nodiscard]] std::size_t head_index(std::size_t server, int channel) const {
    return (channel % nics) * servers[server].size() / nics;
  }

  std::vector<Place> places;               // by rank
  std::vector<std::vector<Rank>> servers;  // in the order of their first ranks
  std::int64_t fewest_local = 0;           // ranks in a server
  std::int64_t most_local = 0;
  std::int64_t nics = 0;  // the fewest that the group has in a server
  PathFacts inside;       // a server; zero if none has two ranks
  PathFacts between;      // servers: the slowest rate and the mean delay of a ring's hops

  int rings = 1;               // that the search finds
  double ring_bandwidth = 0;   // of each, in GB/s
  double local_bandwidth = 0;  // of all rings inside a server, in GB/s
  int channels = 1;            // after doubling, and within the user's bounds
};

}  // namespace netweave
