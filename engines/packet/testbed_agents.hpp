#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "collectives/call_service.hpp"
#include "core/ring.hpp"

// The agents of a Testbed, which follow orders that are given between windows.
namespace netweave {

struct Outcome {
  enum class Kind : std::uint8_t { call_ended, delivered, acknowledged };

  Time time = 0;
  Kind kind = Kind::call_ended;
  std::uint32_t actor = 0;
  Rank rank = 0;

  auto operator<=>(const Outcome&) const = default;
};

// Any thread may add one. They are sorted when taken, so the threads' timing cannot show.
class Outcomes {
 public:
  void add(const Outcome& outcome);
  std::vector<Outcome> take();

 private:
  std::mutex mutex_;
  std::vector<Outcome> outcomes_;
};

// Bytes that are sent as messages, each of which has its own outcomes.
struct Burst {
  Time start = 0;
  Bytes bytes = 0;
  Bytes chunk = kForever;          // the largest message
  Time interval = 0;               // between the starts of messages, at the least
  std::int64_t window = kForever;  // the most messages that are unacknowledged
};

// One rank of one group.
class RankAgent final : public Agent {
 public:
  // `ended` names it in the outcomes of its calls.
  RankAgent(std::unique_ptr<Caller> caller, GroupId group, const Outcome& ended, Outcomes& outcomes)
      : caller_(std::move(caller)), group_(group), ended_(ended), outcomes_(outcomes) {}

  void order(const Call& call, Time time);

  void start(Endpoint& endpoint) override { endpoint_ = &endpoint; }
  void on_wake(Endpoint& endpoint, std::uint32_t token) override;
  void on_delivered(Endpoint& endpoint, std::uint32_t tag) override;
  void on_acknowledged(Endpoint& endpoint, std::uint32_t tag) override;
  [[nodiscard]] bool finished() const override { return orders_.empty(); }
  [[nodiscard]] std::string waiting_for() const override { return caller_->waiting_for(); }

 private:
  void report(Time now);

  std::unique_ptr<Caller> caller_;
  GroupId group_;
  Outcome ended_;
  Outcomes& outcomes_;
  Endpoint* endpoint_ = nullptr;
  Ring<Call> orders_;
};

// Either end of a stream.
class StreamAgent final : public Agent {
 public:
  StreamAgent(ConnectionId connection, std::uint32_t actor, Outcomes& outcomes)
      : connection_(connection), actor_(actor), outcomes_(outcomes) {}

  void order(const Burst& burst);
  void stop() { bursts_.drop_below(bursts_.past_last()); }

  void start(Endpoint& endpoint) override { endpoint_ = &endpoint; }
  void on_wake(Endpoint& endpoint, std::uint32_t /*token*/) override { send(endpoint); }
  void on_delivered(Endpoint& endpoint, std::uint32_t tag) override;
  void on_acknowledged(Endpoint& endpoint, std::uint32_t tag) override;
  [[nodiscard]] bool finished() const override { return bursts_.empty(); }
  [[nodiscard]] std::string waiting_for() const override { return "acknowledgements"; }

 private:
  void send(Endpoint& endpoint);

  ConnectionId connection_;
  std::uint32_t actor_;
  Outcomes& outcomes_;
  Endpoint* endpoint_ = nullptr;
  Ring<Burst> bursts_;
  std::int64_t unacknowledged_ = 0;
};

}  // namespace netweave
