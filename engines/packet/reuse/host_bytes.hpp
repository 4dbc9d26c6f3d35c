#pragma once

#include <map>
#include <optional>
#include <span>

#include "collectives/catch_up.hpp"
#include "engines/packet/reuse/footprint.hpp"

namespace netweave {

// The user data that leaves and reaches each host in a call, or in a part of one.
class HostBytes {
 public:
  HostBytes(std::span<const Payload> payloads, const Communicator& communicator);

  // Scales up the footprint's bytes on each host's links to at least the host's user data. Returns
  // false, and changes nothing, if any host is more than 5% short.
  bool raise_to_payloads(Footprint& footprint, const Topology& topology) const;
  // Returns this data's share of `whole` at the host on either end of the link, or nothing if no
  // such host has data in that direction.
  [[nodiscard]] std::optional<double> share_on(const Link& link, const HostBytes& whole) const;

 private:
  std::map<NodeId, Bytes> sent_;
  std::map<NodeId, Bytes> received_;
};

}  // namespace netweave
