#include "engines/flow/shared_links.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace netweave {
namespace {

using Demands = std::array<double, kTrafficClasses>;

// What a port gives to one class that always has more to send, beside the others' demands.
double allotment(std::uint8_t own, const Demands& demands, double capacity,
                 const SchedulingPolicy& policy) {
  const auto is_strict = [&](unsigned each) { return (policy.strict & class_bit(each)) != 0; };
  double left = capacity;
  ClassMask rivals = 0;
  for (unsigned other = 0; other < kTrafficClasses; ++other) {
    if (other == own || demands.at(other) == 0) continue;
    if (!is_strict(other)) {
      rivals |= class_bit(other);
    } else if (!is_strict(own) || other > own) {
      left = std::max(0.0, left - demands.at(other));
    }
  }
  if (is_strict(own)) return left;
  for (;;) {
    double weights = policy.weights.at(own);
    for (unsigned other = 0; other < kTrafficClasses; ++other)
      weights += (rivals & class_bit(other)) != 0 ? policy.weights.at(other) : 0;
    const double unit = left / weights;
    const ClassMask before = rivals;
    for (unsigned other = 0; other < kTrafficClasses; ++other) {
      if ((rivals & class_bit(other)) == 0 || demands.at(other) > unit * policy.weights.at(other))
        continue;
      left -= demands.at(other);
      rivals &= static_cast<ClassMask>(~class_bit(other));
    }
    if (rivals == before) return unit * policy.weights.at(own);
  }
}

}  // namespace

SharedLinks::SharedLinks(std::size_t pools, std::vector<std::uint8_t> classes)
    : classes_(std::move(classes)),
      solver_(pools * classes_.size(), classes_.size() == 1),
      replies_(pools, class_count()),
      pools_(classes_.size() > 1 ? pools : 0) {}

void SharedLinks::set_pool(PoolId pool, double capacity, const SchedulingPolicy& policy) {
  replies_.set_capacity(pool, capacity);
  if (pools_.empty()) {
    solver_.set_capacity(pool, replies_.room(pool), replies_.has_replies(pool));
    return;
  }
  pools_[pool].policy = &policy;
  allot(pool);
}

void SharedLinks::add(StrandId id, const MaxMin::Strand& strand, std::span<const Load> replies,
                      std::span<const Voqs> voqs) {
  solver_.add(id, strand);
  voqs_.add(id, voqs);
  replies_.add(id, replies, strand.scale);
  if (solver_.is_aside(id)) replies_.set_rate(id, strand.cap);
  note_change(strand.loads);
}

void SharedLinks::remove(StrandId id) {
  note_change(solver_.strand(id).loads);
  solver_.remove(id);
  replies_.set_rate(id, 0);
}

void SharedLinks::note_change(std::span<const Load> loads) {
  if (pools_.empty()) return;
  for (const Load& load : loads) note_change(pool_of(load.resource));
}

void SharedLinks::note_change(PoolId pool) {
  if (!std::exchange(pools_[pool].is_pending, true)) pending_.push_back(pool);
}

// A class that fills its part wants what its strands offer. Any other is held back elsewhere, and
// leaves the rest to the other classes.
void SharedLinks::allot(PoolId id) {
  constexpr double kSame = 1e-4;
  const Pool& pool = pools_[id];
  Demands demands{};
  for (ResourceId index = 0; index < class_count(); ++index) {
    const ResourceId part = (id * class_count()) + index;
    const bool is_full = solver_.used(part) >= solver_.capacity(part) * (1 - kSame);
    demands.at(classes_[index]) = is_full ? solver_.offered(part) : solver_.used(part);
  }
  for (ResourceId index = 0; index < class_count(); ++index) {
    const ResourceId part = (id * class_count()) + index;
    const double capacity = allotment(classes_[index], demands, replies_.room(id), *pool.policy);
    if (std::abs(capacity - solver_.capacity(part)) > kSame * kSame * replies_.room(id))
      solver_.set_capacity(part, capacity);
  }
}

void SharedLinks::make_room_for_replies() {
  for (const PoolId pool : replies_.take_changes()) {
    if (pools_.empty()) {
      solver_.set_capacity(pool, replies_.room(pool), replies_.has_replies(pool));
    } else {
      note_change(pool);
    }
  }
}

// The replies, the classes' parts and the strands' rates depend on each other, so they are found in
// turns.
std::span<const StrandId> SharedLinks::solve() {
  constexpr int kMostTurns = 16;
  changed_ = pending_;
  solved_.clear();
  work_ = 0;
  for (int turn = 0; turn < kMostTurns && has_changes(); ++turn) {
    make_room_for_replies();
    for (const PoolId pool : std::exchange(pending_, {})) {
      pools_[pool].is_pending = false;
      allot(pool);
    }
    const std::span<const StrandId> solved = solver_.solve();
    voqs_.revise(solver_, solved);
    for (const StrandId id : solved) {
      solved_.push_back(id);
      note_change(solver_.strand(id).loads);
      replies_.set_rate(id, solver_.rate(id));
    }
    work_ += solver_.work();
    if (turn == 0 && pools_.empty())
      changed_.assign(solver_.changed().begin(), solver_.changed().end());
  }
  return solved_;
}

}  // namespace netweave
