#pragma once

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <vector>

#include "net/trees/tree.hpp"
#include "transport/host_counters.hpp"
#include "transport/receiver.hpp"
#include "transport/sender.hpp"
#include "transport/tree_end.hpp"

namespace netweave {

class Host;
class HostNics;

// One queue pair. Its Sender and Receiver are made on first use, and freed when a flow finishes.
// Only the source's host writes the sender's fields, and only the destination's the receiver's.
struct Connection {
  std::unique_ptr<Sender> sender = {};
  std::unique_ptr<Receiver> receiver = {};
  HostId src = 0;
  HostId dst = 0;
  // The GPUs that use it, where they borrow the NICs of `src` and `dst`.
  HostId src_borrower = kNoId;
  HostId dst_borrower = kNoId;
  std::uint32_t tag = 0;
  std::uint32_t workload = 0;
  std::uint32_t profile = 0;
  std::uint32_t serial = 0;  // among its source's connections; it seeds the choice of path
  std::uint8_t traffic_class = 0;
  // A connection of several queue pairs has as many of these in a row.
  std::uint8_t qp_index = 0;
  std::uint8_t qp_count = 1;
  // The queue pairs form this many equal sets. Messages go to the sets in turn, and each message is
  // split over the queue pairs of its set.
  std::uint8_t turns = 1;
  bool is_probed = false;
  bool is_traced = false;  // its host's tap sees its sender's state, in place of any probe
  bool is_in_server = false;
  bool is_control = false;
  bool has_failed = false;  // written by the sender
  // For a source of a reduction tree, its row among the trees' members. `dst` is then the root
  // switch.
  std::uint32_t tree_member = kNoId;
  Bytes flow_bytes = kNever;  // of all its queue pairs; kNever unless it is a flow
  std::int64_t label = -1;
  std::int64_t row = kNever;  // of the result's flows
  Time base_rtt = 0;          // between servers
  Rate rate_limit = 0;        // set between windows; 0 for none

  // The sender writes these fields. The counters that a Sender keeps are added when it is freed.
  Bytes bytes = 0;
  Bytes framing = 0;  // among the bytes of all its queue pairs; kept by the first
  Time start = kNever;
  Time finish = kNever;
  std::int64_t packets = 0;
  std::int64_t retransmitted = 0;
  std::int64_t timeouts = 0;
  std::uint32_t messages_sent = 0;
  std::uint32_t messages_acknowledged = 0;

  // The receiver writes these fields.
  std::uint32_t messages_delivered = 0;
  bool has_detoured = false;
  bool has_arrived = false;  // a whole message, which the host may not know yet
  Bytes delivered_bytes = 0;
  Time delivered = kNever;
  std::unique_ptr<Arrivals> past_arrivals = {};  // while a finished flow has no receiver

  // Null if nothing has arrived.
  [[nodiscard]] const Arrivals* arrivals() const {
    return receiver ? &receiver->arrivals : past_arrivals.get();
  }
  // Where its agents are.
  [[nodiscard]] HostId poster() const { return src_borrower == kNoId ? src : src_borrower; }
  [[nodiscard]] HostId consumer() const { return dst_borrower == kNoId ? dst : dst_borrower; }
  [[nodiscard]] bool is_flow() const { return flow_bytes != kNever; }
  [[nodiscard]] bool is_of_tree() const { return tree_member != kNoId; }
  [[nodiscard]] int qps_per_turn() const { return qp_count / turns; }
  // Returns this queue pair's part of a message that goes to its set.
  [[nodiscard]] Bytes share_of(Bytes message) const {
    const int parts = qps_per_turn();
    return (message / parts) + (qp_index % parts < message % parts ? 1 : 0);
  }
};

// The times of a connection's messages. Only the receiver writes `delivered`.
struct MessageLog {
  std::vector<std::pair<Time, Bytes>> sent;
  std::vector<Time> delivered;
  std::vector<Time> acknowledged;
};

// What all hosts share. Its shape is fixed before the run.
struct ConnectionTable {
  std::vector<Connection> connections;
  std::vector<const TransportProfile*> profiles;
  TreeTable trees;
  std::vector<std::unique_ptr<TreeEnd>> tree_ends;  // by member, made by its host when first used
  std::vector<ProcessId> process_of;                // by node, for signals
  Time signal_delay = 0;
  Time probe_interval = 0;
  std::uint64_t seed = 0;
  HostCounters counters;
  const HostNics* nics = nullptr;  // null makes all NICs ideal
  bool has_borrowers = false;
  std::unordered_map<HostId, Host*> hosts;  // only with borrowers; each host enters itself
  // The logs are indexed by a connection's first queue pair, and end at the last connection that
  // has one.
  std::vector<std::unique_ptr<MessageLog>> logs;

  // How many paths of one queue pair are told apart. That bounds the size of /paths, and the time
  // that large sprayed runs spend on counting and writing them.
  [[nodiscard]] std::size_t most_paths() const {
    constexpr std::size_t kInAll = 8192;
    return std::clamp<std::size_t>(kInAll / std::max<std::size_t>(connections.size(), 1), 4, 256);
  }
  [[nodiscard]] MessageLog* log_of(ConnectionId id) const {
    return id < logs.size() ? logs[id].get() : nullptr;
  }
  [[nodiscard]] const TransportProfile& profile_of(const Connection& connection) const {
    return *profiles[connection.profile];
  }
};

}  // namespace netweave
