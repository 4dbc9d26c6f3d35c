#include "engines/packet/testbed_agents.hpp"

#include <algorithm>
#include <utility>

namespace netweave {

void Outcomes::add(const Outcome& outcome) {
  const std::scoped_lock lock(mutex_);
  outcomes_.push_back(outcome);
}

std::vector<Outcome> Outcomes::take() {
  std::ranges::sort(outcomes_);
  return std::exchange(outcomes_, {});
}

void RankAgent::order(const Call& call, Time time) {
  orders_.push(call);
  endpoint_->wake_at(time, 0);
}

void RankAgent::on_wake(Endpoint& endpoint, std::uint32_t token) {
  if (Caller::owns(token)) {
    caller_->on_wake(endpoint, token);
  } else {
    caller_->call(endpoint, group_, orders_.front(), 0);
    orders_.pop();
  }
  report(endpoint.now());
}

void RankAgent::on_delivered(Endpoint& endpoint, std::uint32_t tag) {
  caller_->on_delivered(endpoint, tag);
  report(endpoint.now());
}

void RankAgent::on_acknowledged(Endpoint& endpoint, std::uint32_t tag) {
  caller_->on_acknowledged(endpoint, tag);
  report(endpoint.now());
}

void RankAgent::report(Time now) {
  ended_.time = now;
  while (caller_->take_finished() != kNoId) outcomes_.add(ended_);
}

void StreamAgent::order(const Burst& burst) {
  bursts_.push(burst);
  endpoint_->wake_at(burst.start, 0);
}

void StreamAgent::on_delivered(Endpoint& endpoint, std::uint32_t /*tag*/) {
  outcomes_.add({endpoint.now(), Outcome::Kind::delivered, actor_});
}

void StreamAgent::on_acknowledged(Endpoint& endpoint, std::uint32_t /*tag*/) {
  outcomes_.add({endpoint.now(), Outcome::Kind::acknowledged, actor_});
  --unacknowledged_;
  send(endpoint);
}

void StreamAgent::send(Endpoint& endpoint) {
  const Time now = endpoint.now();
  while (!bursts_.empty() && bursts_.front().start <= now &&
         unacknowledged_ < bursts_.front().window) {
    Burst& burst = bursts_.front();
    const Bytes bytes = std::min(burst.bytes, burst.chunk);
    endpoint.send(connection_, bytes);
    ++unacknowledged_;
    burst.bytes -= bytes;
    // A sender that was held up makes up for one message at most.
    burst.start = std::max(burst.start + burst.interval, now);
    if (burst.bytes == 0) {
      bursts_.pop();
    } else if (burst.start > now) {
      endpoint.wake_at(burst.start, 0);
    }
  }
}

}  // namespace netweave
