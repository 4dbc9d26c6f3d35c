#include "transport/credit_pacer.hpp"

#include <algorithm>
#include <cmath>

namespace netweave {
namespace {

// An empty grant, which only repeats the total, holds the pacer for as long as this many bytes.
constexpr Bytes kEmptyGrantCost = 1024;

CongestionScheme::Credit terms_of(const Receiver& receiver) {
  return receiver.profile().cc.credit.value_or(CongestionScheme::Credit{});
}

}  // namespace

bool CreditPacer::observe(const Packet& packet, Receiver& receiver, Time now) {
  if (const Time period = terms_of(receiver).adapt_period;
      period != 0 && packet.kind != PacketKind::probe) {
    if (now >= period_end_) adapt(now, period);
    ++packets_;
    if (packet.kind == PacketKind::data && packet.is_marked) ++marks_;
    if (packet.kind == PacketKind::trimmed && !packet.was_trimmed_at_last_hop) ++trims_;
  }
  Receiver::Account& account = receiver.account;
  const Bytes wanted = widen(packet.byte_count, account.wanted);
  const bool asks = wanted > account.wanted || packet.kind != PacketKind::data;
  account.wanted = std::max(account.wanted, wanted);
  if (!asks || std::exchange(account.is_active, true)) return false;
  asking_.push(packet.connection);
  return !std::exchange(is_awake_, true);
}

CreditPacer::Grant CreditPacer::next(Time now) {
  while (!asking_.empty() || !satisfied_.empty()) {
    const bool was_asked = !asking_.empty();
    Ring<ConnectionId>& turn = was_asked ? asking_ : satisfied_;
    const ConnectionId id = turn.front();
    turn.pop();
    Receiver* receiver = connections_[id].receiver.get();
    if (receiver == nullptr) continue;

    Receiver::Account& account = receiver->account;
    const CongestionScheme::Credit terms = terms_of(*receiver);
    (was_asked ? account.is_active : account.is_idle) = false;
    // Spare capacity goes to senders that did not ask, for a trim or their next message.
    const Bytes ceiling = account.wanted + (was_asked ? 0 : terms.most_unasked);
    const Bytes amount = std::clamp<Bytes>(ceiling - account.granted, 0, terms.grant);
    if (amount == 0 && !was_asked) continue;
    account.granted += amount;
    if (account.granted < account.wanted) {
      if (!std::exchange(account.is_active, true)) asking_.push(id);
    } else if (!std::exchange(account.is_idle, true)) {
      satisfied_.push(id);
    }
    const double gap = time_for(static_cast<double>(amount == 0 ? kEmptyGrantCost : amount),
                                line_rate_ * terms.share * fabric_share_);
    return {id, account.granted, now + std::max<Time>(1, std::llround(gap))};
  }
  is_awake_ = false;
  return {};
}

void CreditPacer::adapt(Time now, Time period) {
  constexpr double kStep = 0.01;
  constexpr double kToleratedMarks = 0.3;
  if (packets_ > 0) {
    mark_average_ = (mark_average_ + (marks_ / packets_)) / 2;
    const double before = fabric_share_;
    fabric_share_ -= trims_ / packets_;
    if (mark_average_ > kToleratedMarks)
      fabric_share_ *= 1 - ((mark_average_ - kToleratedMarks) / 2);
    const bool is_clean = fabric_share_ == before && marks_ == 0;
    if (fabric_share_ == before) fabric_share_ += std::ldexp(kStep, is_clean ? clean_periods_ : 0);
    clean_periods_ = is_clean ? std::min(clean_periods_ + 1, 8) : 0;
    fabric_share_ = std::clamp(fabric_share_, kStep, 1.0);
  }
  packets_ = marks_ = trims_ = 0;
  // The jitter keeps receivers from moving in step.
  period_end_ = now + std::llround(static_cast<double>(period) * (0.75 + (random_.uniform() / 2)));
}

}  // namespace netweave
