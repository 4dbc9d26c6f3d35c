#include "transport/cc/credit_pacer.hpp"

#include <algorithm>
#include <cmath>

#include "core/ring.hpp"

namespace netweave {
namespace {

// An empty grant, which only repeats the total, holds the pacer for as long as this many bytes.
constexpr Bytes kEmptyGrantCost = 1024;

struct Account final : InboundState {
  explicit Account(const CongestionScheme::Credit& given) : terms(given) {}

  CongestionScheme::Credit terms;
  Bytes wanted = 0;
  Bytes granted = 0;
  bool is_active = false;  // whether the connection is in asking_
  bool is_idle = false;    // whether the connection is in satisfied_
};

class CreditPacer final : public ReceiverControl {
 public:
  explicit CreditPacer(const ReceiverFacts& facts)
      : state_of_(facts.state_of),
        line_rate_(static_cast<double>(facts.line_rate)),
        random_(facts.random) {}

  bool on_packet(const Packet& packet, InboundState& state, Time now) override;
  Grant next_grant(Time now) override;

 private:
  void catch_up(Time now, const CongestionScheme::Credit& terms);
  void adapt(double least_share);

  std::function<InboundState*(ConnectionId)> state_of_;
  double line_rate_;
  Random random_;
  Ring<ConnectionId> asking_;
  Ring<ConnectionId> satisfied_;
  bool is_awake_ = false;

  // These fields slow the grants under congestion before the last hop, which credit alone does not
  // detect.
  double fabric_share_ = 1;
  double mark_average_ = 0;
  double packets_ = 0;
  double whole_packets_ = 0;
  double marks_ = 0;
  double trims_ = 0;
  int increases_ = 0;  // in a row
  Time period_end_ = 0;
};

bool CreditPacer::on_packet(const Packet& packet, InboundState& state, Time now) {
  auto& account = static_cast<Account&>(state);
  if (account.terms.adapt_period != 0 && packet.kind != PacketKind::probe) {
    catch_up(now, account.terms);
    ++packets_;
    if (packet.kind == PacketKind::data) ++whole_packets_;
    if (packet.kind == PacketKind::data && packet.is_marked) ++marks_;
    if (packet.kind == PacketKind::trimmed && !packet.was_trimmed_at_last_hop) ++trims_;
  }
  const Bytes wanted = widen(packet.byte_count, account.wanted);
  const bool asks = wanted > account.wanted || packet.kind != PacketKind::data;
  account.wanted = std::max(account.wanted, wanted);
  if (!asks || std::exchange(account.is_active, true)) return false;
  asking_.push(packet.connection);
  return !std::exchange(is_awake_, true);
}

CreditPacer::Grant CreditPacer::next_grant(Time now) {
  while (!asking_.empty() || !satisfied_.empty()) {
    const bool was_asked = !asking_.empty();
    Ring<ConnectionId>& turn = was_asked ? asking_ : satisfied_;
    const ConnectionId id = turn.front();
    turn.pop();
    InboundState* state = state_of_(id);
    if (state == nullptr) continue;

    auto& account = static_cast<Account&>(*state);
    const CongestionScheme::Credit& terms = account.terms;
    (was_asked ? account.is_active : account.is_idle) = false;
    // Spare capacity goes to senders that did not ask, for use on a resend or their next message.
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

std::unique_ptr<ReceiverControl> make_pacer(const ReceiverFacts& facts) {
  return std::make_unique<CreditPacer>(facts);
}

}  // namespace

ReceiverScheme credit_pacer(const CongestionScheme::Credit& terms) {
  return {make_pacer, [terms] { return std::make_unique<Account>(terms); }};
}

}  // namespace netweave
