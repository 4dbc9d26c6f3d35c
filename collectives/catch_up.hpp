#pragma once

#include <span>
#include <vector>

#include "collectives/communicator.hpp"

// Takes a call whose ranks were held to where it would be by now, without any packets.
namespace netweave {

// The user data of one call on one connection.
struct Payload {
  ConnectionId connection = 0;
  Bytes bytes = 0;
  Rank writer = 0;
  Rank reader = 0;  // for a tree, the writer again
};

// Ascending by connection.
std::vector<Payload> payloads_of(const Communicator& communicator, const Recipe& recipe);

// How far a call has got.
struct CallProgress {
  double share = 0;     // of its time from the last rank's start
  double duration = 1;  // that time, usually
};

// Starts the held `ranks` as from when each began, and runs their steps up to `now`. If they are
// all of the group, their messages move as `progress` says. What has not arrived by then really
// leaves, at `now`. Returns `payloads` with the bytes that have moved; none move if it is empty.
std::vector<Payload> catch_up(const Communicator& communicator, const Recipe& recipe,
                              std::span<const Rank> ranks, std::vector<Payload> payloads,
                              CallProgress progress, Time now);

}  // namespace netweave
