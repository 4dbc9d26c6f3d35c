#include "net/scheduled/credit_scheduler.hpp"

#include <algorithm>
#include <utility>

namespace netweave {
namespace {

constexpr ClassMask kAnyClassAsks = 0xff;

}  // namespace

CreditScheduler::CreditScheduler(const SchedulingPolicy& policy, Bytes credit, Bytes window)
    : scheduler_(policy, 1, kAnyClassAsks), credit_(credit), window_(window) {}

void CreditScheduler::set_policy(const SchedulingPolicy& policy) {
  scheduler_ = ClassScheduler(policy, 1, kAnyClassAsks);
}

std::uint32_t CreditScheduler::open(std::uint8_t traffic_class, std::uint32_t owner) {
  accounts_.push_back({.owner = owner, .traffic_class = traffic_class});
  return static_cast<std::uint32_t>(accounts_.size() - 1);
}

void CreditScheduler::request(std::uint32_t id, Bytes total) {
  Account& account = accounts_[id];
  if (total <= account.requested) return;
  OfClass& queue = classes_.at(account.traffic_class);
  if (account.requested == account.granted) queue.turns.push(id);
  queue.backlog += total - std::exchange(account.requested, total);
  waiting_ |= class_bit(account.traffic_class);
}

void CreditScheduler::settle(std::uint32_t id, Bytes bytes) {
  accounts_[id].outstanding -= bytes;
  classes_.at(accounts_[id].traffic_class).outstanding -= bytes;
}

bool CreditScheduler::find_turn(OfClass& queue) {
  const Bytes free = window_ - queue.outstanding;
  for (std::int64_t left = free > 0 ? queue.turns.size() : 0; left > 0; --left) {
    const std::uint32_t id = queue.turns.front();
    if (accounts_[id].outstanding < free) return true;
    queue.turns.pop();
    queue.turns.push(id);
  }
  return false;
}

std::optional<CreditScheduler::Credit> CreditScheduler::next(ClassMask open_classes) {
  for (ClassMask eligible = waiting_ & open_classes; eligible != 0;) {
    const std::uint8_t traffic_class = scheduler_.pick(0, eligible);
    OfClass& queue = classes_.at(traffic_class);
    eligible ^= class_bit(traffic_class);
    if (!find_turn(queue)) continue;
    const std::uint32_t id = queue.turns.front();
    Account& account = accounts_[id];
    const Bytes bytes = std::min(credit_, account.requested - account.granted);
    account.granted += bytes;
    account.outstanding += bytes;
    queue.outstanding += bytes;
    queue.backlog -= bytes;
    queue.turns.pop();
    if (account.granted < account.requested) queue.turns.push(id);
    if (queue.turns.empty()) waiting_ ^= class_bit(traffic_class);
    scheduler_.charge(0, traffic_class, bytes);
    return Credit{account.owner, bytes, account.granted};
  }
  return std::nullopt;
}

}  // namespace netweave
