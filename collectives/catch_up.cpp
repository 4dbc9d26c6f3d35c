#include "collectives/catch_up.hpp"

#include <algorithm>
#include <iterator>
#include <list>
#include <map>
#include <queue>
#include <stdexcept>
#include <utility>

#include "collectives/member.hpp"
#include "core/fine_time.hpp"

namespace netweave {
namespace {

const PipeEnd& writing_end(const Member& member, const Recipe& recipe, Peer peer) {
  return *std::ranges::lower_bound(member.pipes().out,
                                   peer.is_tree() ? Peer::tree(recipe.trees[peer.rank]) : peer, {},
                                   &PipeEnd::peer);
}

// Stands in for the endpoints of all ranks, one at a time. The call's bottleneck, which is the
// network or else the server's links, has a steady rate that its busy connections share equally.
class FastForward final : public Endpoint {
 public:
  FastForward(const Communicator& communicator, const Recipe& recipe, CallProgress progress,
              Time end)
      : communicator_(communicator), recipe_(recipe), progress_(progress), end_(end) {}

  // No message moves unless this has been called.
  void connect(std::span<const Payload> payloads) {
    for (Rank rank = 0; rank < communicator_.shape().ranks(); ++rank) {
      const Member& member = communicator_.member(rank);
      last_start_ = std::max(last_start_, member.begun());
      for (const PipeEnd& out : member.pipes().out) wires_[out.connection] = {&out, rank};
      for (const PipeEnd& in : member.pipes().in) {
        if (!in.peer.is_tree()) wires_[in.connection] = {&in, rank, true};
      }
    }
    const auto is_local = [&](const Payload& payload) {
      return wires_.at(payload.connection).end->is_local;
    };
    is_in_server_ = std::ranges::all_of(payloads, is_local);
    for (const Payload& payload : payloads) {
      if (is_in_server_ || !is_local(payload)) total_ += static_cast<double>(payload.bytes);
    }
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
    for (const auto& [connection, wire] : wires_)
      std::ranges::copy(wire.waiting, std::back_inserter(unsent_[wire.sender]));
    for (const Rank rank : ranks) communicator_.member(rank).take_over(end_, unsent_[rank]);
  }

  [[nodiscard]] Bytes carried(ConnectionId connection) const {
    return wires_.at(connection).carried;
  }

  [[nodiscard]] Time now() const override { return now_; }
  void send(ConnectionId connection, Bytes bytes) override { send_framed(connection, bytes, 0); }
  void send_framed(ConnectionId connection, Bytes bytes, Bytes framing) override {
    const auto found = wires_.find(connection);
    if (found == wires_.end() || (found->second.is_for_credits && !carry_credit(found->second))) {
      unsent_[rank_].push_back({connection, bytes, framing});
    } else if (Wire& wire = found->second; !wire.is_for_credits) {
      wire.waiting.push_back({connection, bytes, framing});
      if (wire.end->is_local && !is_in_server_) {
        carry(wire, bytes);
      } else if (wire.waiting.size() == 1) {
        make_busy(wire);
      }
    }
  }
  void wake_at(Time time, std::uint32_t /*token*/) override { add(time, Event::wake, rank_); }
  void signal(HostId /*host*/, std::uint32_t /*token*/) override {
    throw std::logic_error("a collective sent a signal");
  }

 private:
  static constexpr Time kTick = kMicrosecond;

  struct Wire {
    const PipeEnd* end = nullptr;
    Rank sender = 0;
    bool is_for_credits = false;
    bool is_busy = false;
    std::list<Member::Unsent> waiting = {};
    Bytes begun = 0;  // bytes of `waiting` that have entered a tree
    Bytes carried = 0;
  };
  struct Event {
    enum Kind : std::uint8_t { start, wake, data, credit, tick };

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
        break;
      case Event::tick:
        tick();
    }
  }

  bool carry_credit(const Wire& wire) {
    const GroupShape& shape = communicator_.shape();
    const Time arrival = now_ + (wire.end->is_local ? shape.inside : shape.between).delay;
    if (arrival <= end_)
      add(arrival, Event::credit, wire.end->peer.rank, {wire.sender, wire.end->peer.pipe_index});
    return arrival <= end_;
  }

  void make_busy(Wire& wire) {
    if (std::exchange(wire.is_busy, true)) return;
    if (busy_.empty()) add(now_ + kTick, Event::tick, 0);
    busy_.push_back(&wire);
  }

  // Until the last rank starts, the others send at the call's usual rate. The remaining progress is
  // spread evenly from then on.
  void tick() {
    const bool is_early = now_ <= last_start_;
    const double due =
        is_early ? total_ * kTick / progress_.duration
                 : ((total_ - early_) * progress_.share * static_cast<double>(now_ - last_start_) /
                    static_cast<double>(end_ - last_start_)) -
                       late_;
    const auto each = static_cast<Bytes>(due / static_cast<double>(busy_.size()));
    for (Wire* wire : busy_)
      (is_early ? early_ : late_) += static_cast<double>(carry(*wire, std::max<Bytes>(0, each)));
    std::erase_if(busy_, [](Wire* wire) { return !(wire->is_busy = !wire->waiting.empty()); });
    if (!busy_.empty()) add(now_ + kTick, Event::tick, 0);
  }

  // Moves up to `most` bytes of the wire's messages, and returns how many it moved.
  Bytes carry(Wire& wire, Bytes most) {
    if (wire.end->peer.is_tree()) return carry_into_tree(wire, most);
    const Bytes before = wire.carried;
    while (!wire.waiting.empty()) {
      Member::Unsent& message = wire.waiting.front();
      const Bytes part = std::min(message.bytes, most - (wire.carried - before));
      wire.carried += part;
      message.framing -= static_cast<Bytes>(Wide{message.framing} * part / message.bytes);
      message.bytes -= part;
      if (message.bytes > 0) break;
      wire.waiting.pop_front();
      add(now_, Event::data, wire.end->peer.rank, {wire.sender, wire.end->peer.pipe_index});
    }
    return wire.carried - before;
  }

  // All sources of a tree must skip the same messages, so only whole messages are skipped.
  Bytes carry_into_tree(Wire& wire, Bytes most) {
    Bytes room = -wire.begun;
    for (const Member::Unsent& message : wire.waiting) room += message.bytes;
    const Bytes part = std::min(room, most);
    wire.begun += part;

    const Peer peer = wire.end->peer;
    const auto index = static_cast<std::size_t>(std::ranges::find(recipe_.trees, peer.rank) -
                                                recipe_.trees.begin());
    const Plan::Tree& tree = recipe_.plan->trees[index];
    const auto wire_of = [&](Rank source) -> Wire& {
      return wires_.at(
          writing_end(communicator_.member(source), recipe_, Peer::tree(index)).connection);
    };
    const auto is_whole = [&](Rank source) {
      const Wire& each = wire_of(source);
      return !each.waiting.empty() && each.begun >= each.waiting.front().bytes;
    };
    while (is_whole(wire.sender) && std::ranges::all_of(tree.sources, is_whole)) {
      for (const Rank source : tree.sources) {
        Wire& each = wire_of(source);
        each.begun -= each.waiting.front().bytes;
        each.carried += each.waiting.front().bytes;
        each.waiting.pop_front();
        add(now_, Event::credit, source, peer);
      }
      for (const Rank rank : tree.destinations) add(now_, Event::data, rank, peer);
    }
    return part;
  }

  const Communicator& communicator_;
  const Recipe& recipe_;
  CallProgress progress_;
  Time end_;
  Time last_start_ = 0;
  bool is_in_server_ = false;
  // Bytes on the connections that limit the call: in all, and carried before and after last_start_.
  double total_ = 0;
  double early_ = 0;
  double late_ = 0;

  Time now_ = 0;
  Rank rank_ = 0;  // the rank whose event is running
  std::uint64_t serial_ = 0;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  std::map<ConnectionId, Wire> wires_;
  std::vector<Wire*> busy_;
  std::map<Rank, std::vector<Member::Unsent>> unsent_;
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
                              std::span<const Rank> ranks, std::vector<Payload> payloads,
                              CallProgress progress, Time now) {
  FastForward fast_forward(communicator, recipe, progress, now);
  // A rank that is already sending packets cannot be given messages from the past.
  if (ranks.size() < communicator.shape().ranks()) payloads.clear();
  if (!payloads.empty()) fast_forward.connect(payloads);
  fast_forward.run(ranks);
  for (Payload& payload : payloads) payload.bytes = fast_forward.carried(payload.connection);
  return payloads;
}

}  // namespace netweave
