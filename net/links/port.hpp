#pragma once

#include <array>
#include <memory>

#include "core/fine_time.hpp"
#include "core/ids.hpp"
#include "core/results/link_counters.hpp"
#include "net/faults/impairment.hpp"
#include "net/links/cell_format.hpp"
#include "net/packet.hpp"

namespace netweave {

// The sending side of a link: one cache line with all that a packet touches.
struct alignas(64) Port {
  Time free_at = 0;
  ByteClock clock;
  Time transit = 0;  // the link's delay and the far node's latency
  Bytes tx_bytes = 0;
  Bytes queue_bytes = 0;
  NodeId peer = 0;
  ProcessId peer_process = 0;
  PortId peer_port = 0;
  Lead free_lead = 0;
  ClassMask waiting = 0;
  ClassMask blocked = 0;
  ClassMask pauses_to_send = 0;  // classes whose state the peer must be told
  bool has_timer = false;
  bool is_plain = true;  // no fault, credits or cut-through to consider
  bool leads_to_host = false;
  // A lower bound on PortDetail::peak_queue_bytes, so that a shorter queue need not load that
  // field.
  std::uint32_t known_peak = 0;

  [[nodiscard]] ClassMask eligible() const { return waiting & ~blocked; }
};

// The properties of a port that are fixed at set-up.
struct PortSpec {
  LinkId link = 0;
  Rate rate = 0;
  Time delay = 0;
  Time loop = 0;  // there and back, with both nodes' latencies
  // How much of a packet the far node needs before it can forward it; 0 means all.
  Bytes peer_cut_through = 0;
  Bytes frame_overhead = 0;
  // How often a corrupt frame is sent again before it is given up.
  int retries = 0;
  // A link with cells has an Impairment, which keeps them off the path of other links.
  CellFormat cells = {};

  // The length of the pauses that this port sends, and how long the peer takes to obey them.
  Time pause_time = 0;
  Time pause_response = 0;

  // The size of the peer's receive buffer for each class, or 0 if the peer gives no credits.
  Bytes credits = 0;
  Bytes credit_block = 1;
  Bytes costliest_packet = 0;
  // The block in which this node gives credits; 0 when it gives none.
  Bytes own_credit_block = 0;
  // This node returns credit only once it owes this much.
  Bytes credit_batch = 0;
};

// The state of a port that only congestion and faults touch.
struct PortDetail {
  struct Lane {
    Time blocked_since = 0;
    Time paused_until = 0;
    Time refresh_at = 0;
    Bytes credits_spent = 0;
    Bytes credits_owed = 0;
  };

  Bytes peak_queue_bytes = 0;  // since the last sample
  std::int64_t ecn_marks = 0;
  ClassMask paused = 0;
  ClassMask out_of_credit = 0;
  ClassMask discarding = 0;
  ClassMask pausing_peer = 0;
  // These masks say which classes have a timer pending, so that none gets a second one.
  ClassMask expiry_timers = 0;
  ClassMask refresh_timers = 0;
  ClassMask watchdog_timers = 0;
  Time last_credit_arrival = 0;
  std::unique_ptr<std::array<Lane, kTrafficClasses>> lanes;
  std::unique_ptr<Impairment> impairment;
  PortSpec spec;
  // A link with credits reads the fields above for each packet, so the rest come after them.
  Time paused_since = 0;
  Rate threshold_rate = 0;  // in place of the link's own, where a fault scales the thresholds
  LinkTotals totals;        // apart from what is counted above and in the Port
  LinkSample sampled;       // the totals at the last sample

  Lane& lane(unsigned traffic_class) {
    if (!lanes) lanes = std::make_unique<std::array<Lane, kTrafficClasses>>();
    return (*lanes)[traffic_class];
  }
};

}  // namespace netweave
