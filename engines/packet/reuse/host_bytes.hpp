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

  // Raises the bytes of each host's links to at least that. Returns false, and changes nothing, if
  // some are far short.
  bool top_up(Footprint& footprint, const Topology& topology) const;
  // Of `whole`, at the hosts that the link joins; none if they have no data that way.
  [[nodiscard]] std::optional<double> share_on(const Link& link, const HostBytes& whole) const;

 private:
  std::map<NodeId, Bytes> sent_;
  std::map<NodeId, Bytes> received_;
};

}  // namespace netweave
