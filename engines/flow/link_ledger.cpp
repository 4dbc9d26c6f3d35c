#include "engines/flow/link_ledger.hpp"

#include <algorithm>
#include <utility>

namespace netweave {
namespace {

// This and a pool's shares round up, so that the links never carry less than was delivered.
Bytes whole_bytes(double bytes) {
  const auto whole = static_cast<Bytes>(bytes);
  return whole + static_cast<int>(static_cast<double>(whole) < bytes);
}

}  // namespace

LinkLedger::LinkLedger(const FluidFabric& fabric)
    : fabric_(fabric),
      by_pool_(fabric.world().plan.topology().links().size()),
      earlier_(by_pool_.size()) {}

void LinkLedger::count(Transfer& transfer, double times) {
  const double before = std::exchange(transfer.counted, times);
  if (times == before) return;
  for (const auto* loads : {&transfer.footprint.loads, &transfer.footprint.replies}) {
    for (const Load& load : *loads) {
      by_pool_[fabric_.pool_of(load)] +=
          whole_bytes(load.amount * times) - whole_bytes(load.amount * before);
    }
  }
}

void LinkLedger::count_later(Transfer& transfer) {
  if (!std::exchange(transfer.awaits_count, true)) uncounted_.push_back(&transfer);
}

void LinkLedger::catch_up() {
  for (Transfer* transfer : uncounted_) {
    transfer->awaits_count = false;
    count(*transfer, transfer->sent);
  }
  uncounted_.clear();
}

void LinkLedger::end_epoch() {
  catch_up();
  earlier_ = totals();
  std::ranges::fill(by_pool_, 0);
}

// A pool's links that are up share its bytes in the ratio of their rates.
std::vector<Bytes> LinkLedger::totals() const {
  std::vector<Bytes> totals = earlier_;
  for (PoolId pool = 0; pool < by_pool_.size(); ++pool) {
    if (by_pool_[pool] == 0) continue;
    const bool is_healthy = fabric_.pool(pool).faults.impairment == 0;
    const auto weight_of = [&](LinkId link) {
      if (is_healthy) return Rate{1};
      const LinkStates::State state = fabric_.states().of(link);
      return state.faults.has_outage ? 1 : state.rate;
    };
    Wide weights = 0;
    fabric_.pools().for_each_link(pool, [&](LinkId link) { weights += weight_of(link); });
    fabric_.pools().for_each_link(pool, [&](LinkId link) {
      totals[link] += weights == 1
                          ? by_pool_[pool]
                          : static_cast<Bytes>(
                                ((Wide{by_pool_[pool]} * weight_of(link)) + weights - 1) / weights);
    });
  }
  return totals;
}

}  // namespace netweave
