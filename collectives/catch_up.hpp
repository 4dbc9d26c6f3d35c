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

// Starts the held `ranks` as from when each began, and runs their steps up to `now`. If they are
// all of the group, each connection carries up to its entry of `allowed` at once. What is beyond
// that really leaves, at `now`. Returns the entries with the bytes that they carried.
std::vector<Payload> catch_up(const Communicator& communicator, const Recipe& recipe,
                              std::span<const Rank> ranks, std::vector<Payload> allowed, Time now);

}  // namespace netweave
