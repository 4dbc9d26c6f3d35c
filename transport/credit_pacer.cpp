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
  if (const CongestionScheme::Credit terms = terms_of(receiver);
      terms.adapt_period != 0 && packet.kind != PacketKind::probe) {
    catch_up(now, terms);
    ++packets_;
    if (packet.kind == PacketKind::data) ++whole_packets_;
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
    catch_up(now, terms);
    const double gap = time_for(static_cast<double>(amount == 0 ? kEmptyGrantCost : amount),
                                line_rate_ * terms.share * fabric_share_);
    return {id, account.granted, now + std::max<Time>(1, std::llround(gap))};
  }
  is_awake_ = false;
  return {};
}

// Periods without a packet count too. They are how a pacer that has nearly stopped recovers.
void CreditPacer::catch_up(Time now, const CongestionScheme::Credit& terms) {
  const Time period = terms.adapt_period;
  constexpr int kPeriodsToForget = 32;
  for (int periods = 0; period != 0 && period_end_ <= now; ++periods) {
    adapt(terms.least_fabric_share);
    if (periods == kPeriodsToForget) period_end_ = now;
    // The jitter keeps receivers from moving in step.
    period_end_ += std::llround(static_cast<double>(period) * (0.75 + (random_.uniform() / 2)));
  }
}

void CreditPacer::adapt(double least_share) {
  constexpr double kStep = 0.01;
  constexpr double kToleratedMarks = 0.3;
  constexpr int kMostDoublings = 7;
  mark_average_ = (mark_average_ + (marks_ / std::max(1.0, whole_packets_))) / 2;
  if (trims_ > 0 || mark_average_ > kToleratedMarks) {
    fabric_share_ -= trims_ / std::max(1.0, packets_);
    fabric_share_ *= 1 - (std::max(0.0, mark_average_ - kToleratedMarks) / 2);
    increases_ = 0;
  } else {
    fabric_share_ += std::ldexp(kStep, marks_ == 0 ? increases_ : 0);
    increases_ = std::min(increases_ + 1, kMostDoublings);
  }
  fabric_share_ = std::clamp(fabric_share_, least_share, 1.0);
  packets_ = whole_packets_ = marks_ = trims_ = 0;
}

}  // namespace netweave
