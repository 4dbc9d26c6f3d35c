#pragma once

#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <tuple>

#include "workloads/jobs/graph.hpp"

// Tagged messages between a job's ranks.
namespace netweave {

// What a message's header would say.
struct Envelope {
  Rank from = 0;
  std::uint32_t tag = 0;
  Time sent = 0;
  // Only a Service's messages have these.
  Bytes bytes = 0;
  std::uint32_t detail = 0;
};

// One rank's messages to another. The network carries only their sizes, so the envelopes wait here.
// Each is written before its message leaves and read after it has arrived, so the threads' timing
// cannot show.
struct MessageRoute {
  Rank to = 0;
  ConnectionId connection = 0;
  std::list<TaskId> unacknowledged = {};  // the sender's alone
  std::mutex lock = {};
  std::list<Envelope> envelopes = {};

  void add_envelope(const Envelope& envelope) {
    const std::scoped_lock guard(lock);
    envelopes.push_back(envelope);
  }
  Envelope take_envelope() {
    const std::scoped_lock guard(lock);
    const Envelope envelope = envelopes.front();
    envelopes.pop_front();
    return envelope;
  }
};

// By sender and tag, the messages to a rank that no receive names exactly.
using SpareMessages = std::map<std::pair<Rank, std::uint32_t>, std::int64_t>;

// Matches one rank's receives with messages as MPI does: each takes the earliest that fits. But a
// wildcard takes only spare ones. A trace does not say which communicator a message was on, and a
// replay's timing differs from the recording's, so it might otherwise leave another receive empty.
class Mailbox {
 public:
  explicit Mailbox(SpareMessages spare) : spare_(std::move(spare)) {}

  // The message, if it is here already.
  std::optional<Envelope> post(TaskId receive, Rank from, std::uint32_t tag);
  // The receive that takes it, if one waits.
  std::optional<TaskId> arrive(const Envelope& envelope);

 private:
  using Key = std::tuple<Rank, std::uint32_t, std::uint64_t>;  // peer, tag and turn

  [[nodiscard]] bool fits(const Envelope& envelope, Rank from, std::uint32_t tag) const;
  void note_taken(const Envelope& envelope, Rank from, std::uint32_t tag);

  SpareMessages spare_;
  std::uint64_t turn_ = 0;
  std::map<Key, TaskId> receives_;
  std::set<Key> early_keys_;
  std::map<std::uint64_t, Envelope> early_;  // by turn
};

}  // namespace netweave
