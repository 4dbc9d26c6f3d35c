#pragma once

#include <map>
#include <vector>

#include "net/topology.hpp"

namespace netweave {

// What a group's packets did on the links over some time.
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
    // Of the link's rate, were the call as quick as its busiest link allows. It is zero for replies
    // and credits, which wait behind others' data but hold none up.
    std::int64_t load;
  };

  // Scales `traffic` to a call that sends `sent`, and takes at least `overhead` besides.
  Footprint(const GroupTraffic& traffic, Bytes sent, Time overhead, const Topology& topology);

  std::vector<std::pair<LinkId, Bytes>> bytes;
  std::vector<Share> shares;
  Time least_time = 1;
  bool is_in_server = true;
  bool is_bursty = true;  // it leaves even its busiest link idle for an eighth of its time
};

}  // namespace netweave
