#pragma once

#include <span>
#include <vector>

#include "collectives/communicator.hpp"

// Fast-forwards a call whose ranks were held to where it would be by now, without any packets.
namespace netweave {

// The user data of one call on one connection.
struct Payload {
  ConnectionId connection = 0;
  Bytes bytes = 0;
  Rank writer = 0;
  Rank reader = 0;  // for a tree, the writer again
};

// Returns the call's payloads, in ascending order of connection.
std::vector<Payload> payloads_of(const Communicator& communicator, const Recipe& recipe);

// How far a call has got.
struct CallProgress {
  double share = 0;     // of the duration that has passed
  double duration = 1;  // usual time from the last rank's start to the end
};

// Starts each of the held `ranks` at the time when it began, and runs their steps up to `now`. If
// they are the whole group, their messages move as `progress` says. Whatever has not arrived by
// then is sent as packets at `now`. Returns `payloads` with the bytes that have moved; if
// `payloads` is empty, nothing moves.
std::vector<Payload> catch_up(const Communicator& communicator, const Recipe& recipe,
                              std::span<const Rank> ranks, std::vector<Payload> payloads,
                              CallProgress progress, Time now);

}  // namespace netweave
