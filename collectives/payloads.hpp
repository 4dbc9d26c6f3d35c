#pragma once

#include <optional>
#include <vector>

#include "collectives/communicator.hpp"

namespace netweave {

// What a call sends on one connection.
struct Payload {
  ConnectionId connection = 0;
  Bytes bytes = 0;    // of user data
  Bytes framing = 0;  // the protocol's own bytes beside them

  [[nodiscard]] Bytes framed() const { return bytes + framing; }
};

// Returns the call's payloads in ascending order of connection, or nothing if the plan uses a pipe
// that the group lacks. No rank may be running calls on the group.
std::optional<std::vector<Payload>> payloads_of(const Communicator& communicator,
                                                const Recipe& recipe);

}  // namespace netweave
