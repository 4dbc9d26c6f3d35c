#pragma once

#include <memory>
#include <vector>

#include "core/ring.hpp"
#include "core/units.hpp"
#include "transport/atp_server.hpp"
#include "transport/reorder_map.hpp"

namespace netweave {

class Sender;

// What one host knows of one tree, and of those that it has replaced. A source's packets come from
// an ordinary Sender.
struct TreeEnd {
  // A count that goes back when the tree is rebuilt, and whose steps are reported only once.
  struct Tally {
    std::int64_t position = 0;
    std::int64_t reported = 0;

    // Returns how much of it is new.
    std::int64_t add(std::int64_t amount) {
      position += amount;
      const std::int64_t news = std::max<std::int64_t>(0, position - reported);
      reported += news;
      return news;
    }
  };

  // A rebuilt tree numbers its packets from 0 again, so these start afresh.
  struct Progress {
    // A source's.
    ReorderMap done;
    Ring<Bytes> unslotted;     // of each message, the payload that has no slot yet
    std::int64_t slotted = 0;  // packets that have or had one
    Bytes slotted_bytes = 0;   // the same on the wire
    std::int64_t window = 0;   // the tree's slots, unless ATP's workers have met congestion
    Sender* sender = nullptr;
    // A destination's.
    ReorderMap arrived;
    // An ATP worker's.
    std::vector<std::uint16_t> rehashes;  // by place in the window
    // An ATP server's.
    std::unique_ptr<AtpServer> server;
    Ring<Packet> answers;  // on their way to the NIC
  } progress;

  // A source's.
  std::vector<Bytes> messages;           // kept only for a tree that will be rebuilt
  std::int64_t packets_before_tree = 0;  // those that earlier trees finished
  Tally packets_done;
  Tally messages_done;
  // A destination's.
  Tally delivered_bytes;
  Tally messages_delivered;
  Time delivered = kNever;
};

}  // namespace netweave
