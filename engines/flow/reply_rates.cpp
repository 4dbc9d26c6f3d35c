#include "engines/flow/reply_rates.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace netweave {
namespace {

// Each change has the pool's strands solved again, so a smaller share of its capacity is let pass.
constexpr double kLeastChange = 1e-3;
constexpr double kLeastRoom = 0.1;

}  // namespace

bool ReplyRates::Pool::is_stale() const {
  const double least = kLeastChange * capacity;
  return std::abs(used - reserved) > least || (reserved > 0 && used < least / 2);
}

void ReplyRates::add(StrandId id, std::span<const Load> loads, double scale) {
  if (id >= strands_.size()) strands_.resize(id + 1);
  strands_[id] = {loads, scale};
}

void ReplyRates::set_rate(StrandId id, double rate) {
  Strand& strand = strands_[id];
  const double change = (rate - std::exchange(strand.rate, rate)) * strand.scale;
  if (change == 0) return;
  for (const Load& load : strand.loads) {
    const std::uint32_t index = classes_ == 1 ? load.resource : load.resource / classes_;
    Pool& pool = pools_[index];
    pool.used += load.amount * change;
    if (pool.is_stale() && !std::exchange(pool.is_changed, true)) changed_.push_back(index);
  }
}

double ReplyRates::room(std::uint32_t pool) const {
  const Pool& own = pools_[pool];
  return std::max(own.capacity - own.reserved, kLeastRoom * own.capacity);
}

std::span<const std::uint32_t> ReplyRates::take_changes() {
  taken_.clear();
  for (const std::uint32_t index : changed_) {
    Pool& pool = pools_[index];
    pool.is_changed = false;
    if (!pool.is_stale()) continue;
    pool.reserved = pool.used < kLeastChange * pool.capacity / 2 ? 0 : pool.used;
    taken_.push_back(index);
  }
  changed_.clear();
  return taken_;
}

}  // namespace netweave
