#pragma once

#include <vector>

#include "collectives/payloads.hpp"
#include "engines/flow/link_states.hpp"
#include "engines/flow/max_min.hpp"
#include "engines/flow/voq_shares.hpp"
#include "engines/packet/testbed.hpp"

namespace netweave {

// What some payloads put on the links, as the routes and faults stand. Times are in picoseconds.
struct Footprint {
  std::vector<Load> loads;    // wire bytes of the data, and of its replies on the same links
  std::vector<Load> replies;  // those on other links
  std::vector<Voqs> voqs;     // by load, where the fabric has them
  double link_time = 0;       // that the busiest pool needs for its load
  double largest = 0;         // bytes of one queue pair
  double hops = 0;            // about what it costs as packets
  double network_bytes = 0;   // of the user data, that which leaves its server
  // Means over the bytes: from a packet's end on the slowest link to its arrival, and from there
  // until its acknowledgement is back.
  double delay = 0;
  double reply_delay = 0;
  Faults faults = {};
  bool has_detours = false;

  [[nodiscard]] double round_trip() const { return delay + reply_delay; }
};

// What a call of one group sends each time that it is made, or what one plain message sends.
struct Transfer {
  std::uint32_t workload = 0;
  GroupRef group = {};
  const Recipe* recipe = nullptr;  // null for a message, which has one payload
  std::vector<Payload> payloads = {};
  Bytes bytes = 0;  // of user data
  // The earliest that its busiest link can have carried all of its calls so far.
  double carried_at = 0;

  // These hold until the fabric next changes.
  std::int64_t epoch = -1;
  Footprint footprint = {};
  // Its time alone as arithmetic has it, and the part of that which does not grow with its size. A
  // message's time leaves out its round trip, for which no link waits.
  double estimate = 0;
  double latency = 0;
  bool fits_a_trial = false;
  bool defeats_trials = false;  // those on which the faults stay as they are
  std::uint64_t kind = 0;       // equal for transfers that are alike up to symmetry

  // How many times it has been sent in this epoch, and how much of that the links have counted.
  double sent = 0;
  double counted = 0;
  bool awaits_count = false;

  [[nodiscard]] bool is_call() const { return recipe != nullptr; }
  // Whether only packets that meet the faults as they change can time it; see Outages.
  [[nodiscard]] bool meets_outage() const { return footprint.faults.has_outage || defeats_trials; }
  [[nodiscard]] Bytes chunk() const { return is_call() ? recipe->plan->chunk : kForever; }
};

}  // namespace netweave
