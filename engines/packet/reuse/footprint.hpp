#pragma once

#include <map>
#include <vector>

#include "net/topology.hpp"

namespace netweave {

// The bytes that a group's packets put on each link over some period.
struct GroupTraffic {
  struct OnLink {
    Bytes bytes = 0;
    bool has_data = false;  // not just replies and credits
  };

  std::map<LinkId, OnLink> links;
  Bytes sent = 0;  // the message bytes that left their sources

  void add(const GroupTraffic& other);
};

// The links that one call uses.
struct Footprint {
  static constexpr std::int64_t kFullLoad = 1 << 16;
  struct Share {
    LinkId link;
    // The share of the link's rate that the call would use at the speed that its busiest link
    // allows, in units of 1 / kFullLoad. It is zero for replies and credits, which wait behind
    // other calls' data but delay none.
    std::int64_t load;
  };

  // Scales `traffic` to one call that sends `sent` bytes. `overhead` is added to its least time.
  Footprint(const GroupTraffic& traffic, Bytes sent, Time overhead, const Topology& topology);

  std::vector<std::pair<LinkId, Bytes>> bytes;
  std::vector<Share> shares;
  Time least_time = 1;
  bool is_in_server = true;
  bool is_bursty = true;  // even the busiest link idles for an eighth of the time
};

}  // namespace netweave
