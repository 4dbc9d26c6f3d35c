#include "collectives/catch_up.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <queue>
#include <stdexcept>
#include <unordered_map>

#include "collectives/member.hpp"
#include "core/fine_time.hpp"

namespace netweave {
namespace {

const PipeEnd& writing_end(const Member& member, const Recipe& recipe, Peer peer) {
  return *std::ranges::lower_bound(member.pipes().out,
                                   peer.is_tree() ? Peer::tree(recipe.trees[peer.rank]) : peer, {},
                                   &PipeEnd::peer);
}

// Stands in for the endpoints of all ranks, one at a time.
class Rehearsal final : public Endpoint {
 public:
  Rehearsal(const Communicator& communicator, const Recipe& recipe, Time end)
      : communicator_(communicator), recipe_(recipe), end_(end) {}

  // Until this is called, it carries nothing.
  void connect(std::span<const Payload> allowed) {
    for (Rank rank = 0; rank < communicator_.shape().ranks(); ++rank) {
      const RankPipes& pipes = communicator_.member(rank).pipes();
      for (const PipeEnd& out : pipes.out) wires_[out.connection] = {.end = &out};
      for (const PipeEnd& in : pipes.in) {
        if (!in.peer.is_tree()) wires_[in.connection] = {.end = &in, .is_for_credits = true};
      }
    }
    for (const Payload& payload : allowed) wires_.at(payload.connection).allowed = payload.bytes;
  }

  void run(std::span<const Rank> ranks) {
    for (const Rank rank : ranks) add(communicator_.member(rank).begun(), Event::start, rank);
    while (!events_.empty() && events_.top().time <= end_) {
      const Event event = events_.top();
      events_.pop();
      now_ = event.time;
      rank_ = event.rank;
      handle(event, communicator_.member(rank_));
    }
    for (const Rank rank : ranks) {
      std::vector<Member::Unsent>& messages = unsent_[rank];
      for (const auto& [tree, waiting] : contributions_[rank])
        messages.insert(messages.end(), waiting.begin(), waiting.end());
      communicator_.member(rank).take_over(end_, messages);
    }
  }

  [[nodiscard]] Bytes carried(ConnectionId connection) const {
    return wires_.at(connection).carried;
  }

  [[nodiscard]] Time now() const override { return now_; }
  void send(ConnectionId connection, Bytes bytes) override { send_framed(connection, bytes, 0); }
  void send_framed(ConnectionId connection, Bytes bytes, Bytes framing) override {
    Member::Unsent message{connection, bytes, framing};
    const auto wire = wires_.find(connection);
    if (wire != wires_.end() && wire->second.end->peer.is_tree()) {
      contributions_[rank_][wire->second.end->peer.rank].push_back(message);
      add_up(wire->second.end->peer.rank);
    } else if (wire == wires_.end() || !carry(wire->second, message)) {
      unsent_[rank_].push_back(message);
    }
  }
  void wake_at(Time time, std::uint32_t /*token*/) override { add(time, Event::wake, rank_); }
  void signal(HostId /*host*/, std::uint32_t /*token*/) override {
    throw std::logic_error("a collective sent a signal");
  }

 private:
  struct Wire {
    const PipeEnd* end = nullptr;  // the sender's
    bool is_for_credits = false;
    Bytes allowed = 0;
    Bytes carried = 0;
  };
  struct Event {
    enum Kind : std::uint8_t { start, wake, data, credit };

    Time time;
    std::uint64_t serial;
    Kind kind;
    Rank rank;
    Peer peer;

    bool operator>(const Event& other) const {
      return std::pair(time, serial) > std::pair(other.time, other.serial);
    }
  };

  void add(Time time, Event::Kind kind, Rank rank, Peer peer = {}) {
    events_.push({time, serial_++, kind, rank, peer});
  }

  void handle(const Event& event, Member& member) {
    switch (event.kind) {
      case Event::start:
        member.start(*this);
        break;
      case Event::wake:
        member.on_wake(*this);
        break;
      case Event::data:
        member.on_data(*this, event.peer);
        break;
      case Event::credit:
        member.on_credit(*this, event.peer);
    }
  }

  // Returns whether it has arrived. Otherwise the message is what is left of it.
  bool carry(Wire& wire, Member::Unsent& message) {
    const Peer far = wire.end->peer;
    if (wire.is_for_credits) {
      const GroupShape& shape = communicator_.shape();
      const Time arrival = now_ + (wire.end->is_local ? shape.inside : shape.between).delay;
      if (arrival <= end_) add(arrival, Event::credit, far.rank, {rank_, far.lane});
      return arrival <= end_;
    }
    const Bytes part = std::min(message.bytes, wire.allowed - wire.carried);
    wire.carried += part;
    message.framing -= static_cast<Bytes>(Wide{message.framing} * part / message.bytes);
    message.bytes -= part;
    if (message.bytes == 0) add(now_, Event::data, far.rank, {rank_, far.lane});
    return message.bytes == 0;
  }

  // All sources of a tree must skip the same messages, and so only whole ones.
  void add_up(std::uint32_t number) {
    const Plan::Tree& tree =
        recipe_.plan->trees[std::ranges::find(recipe_.trees, number) - recipe_.trees.begin()];
    const auto is_ready = [&](Rank source) {
      const std::deque<Member::Unsent>& waiting = contributions_[source][number];
      if (waiting.empty()) return false;
      const Wire& wire = wires_.at(waiting.front().connection);
      return wire.carried + (waiting.front().bytes / 2) < wire.allowed;
    };
    if (!std::ranges::all_of(tree.sources, is_ready)) return;
    for (const Rank source : tree.sources) {
      std::deque<Member::Unsent>& waiting = contributions_[source][number];
      wires_.at(waiting.front().connection).carried += waiting.front().bytes;
      waiting.pop_front();
      add(now_, Event::credit, source, Peer::tree(number));
    }
    for (const Rank rank : tree.destinations) add(now_, Event::data, rank, Peer::tree(number));
  }

  const Communicator& communicator_;
  const Recipe& recipe_;
  Time end_;
  Time now_ = 0;
  Rank rank_ = 0;  // whose turn it is
  std::uint64_t serial_ = 0;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  std::unordered_map<ConnectionId, Wire> wires_;
  std::map<Rank, std::vector<Member::Unsent>> unsent_;
  std::map<Rank, std::map<std::uint32_t, std::deque<Member::Unsent>>> contributions_;  // by tree
};

}  // namespace

std::vector<Payload> payloads_of(const Communicator& communicator, const Recipe& recipe) {
  std::map<ConnectionId, Payload> all;
  for (Rank rank = 0; rank < communicator.shape().ranks(); ++rank) {
    for (Block& block : recipe.plan->blocks(rank, Plan::kWhole)) {
      while (const Step* step = block.steps.next()) {
        if (step->data.bytes == 0) continue;
        for (const Peer& peer : step->to) {
          const ConnectionId id = writing_end(communicator.member(rank), recipe, peer).connection;
          const Payload blank{id, 0, rank, peer.is_tree() ? rank : peer.rank};
          all.try_emplace(id, blank).first->second.bytes += step->data.bytes;
        }
      }
    }
  }
  std::vector<Payload> payloads;
  payloads.reserve(all.size());
  for (const auto& [id, payload] : all) payloads.push_back(payload);
  return payloads;
}

std::vector<Payload> catch_up(const Communicator& communicator, const Recipe& recipe,
                              std::span<const Rank> ranks, std::vector<Payload> allowed, Time now) {
  Rehearsal rehearsal(communicator, recipe, now);
  // A rank that runs in earnest cannot be given messages from the past.
  if (ranks.size() == communicator.shape().ranks()) {
    rehearsal.connect(allowed);
  } else {
    allowed.clear();
  }
  rehearsal.run(ranks);
  for (Payload& payload : allowed) payload.bytes = rehearsal.carried(payload.connection);
  return allowed;
}

}  // namespace netweave
