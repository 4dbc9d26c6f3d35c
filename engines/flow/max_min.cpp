#include "engines/flow/max_min.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

namespace netweave {
namespace {

// Well above the rounding of loads, which have single precision, and of long runs of sums.
constexpr double kSlack = 1e-6;
constexpr StrandId kShared = kNoId - 1;

}  // namespace

bool MaxMin::Resource::can_fill() const { return offered > capacity * (1 + kSlack); }
bool MaxMin::Resource::is_full() const { return used >= capacity * (1 - kSlack); }

void MaxMin::add(StrandId id, const Strand& strand) {
  if (id >= strands_.size()) strands_.resize(id + 1);
  StrandState& state = strands_[id];
  static_cast<Strand&>(state) = strand;
  state.is_present = true;
  state.limit = std::numeric_limits<double>::infinity();
  if (!set_aside(id)) enter(id);
}

bool MaxMin::set_aside(StrandId id) {
  StrandState& strand = strands_[id];
  strand.is_aside = strand.fits && !sole_users_.empty() &&
                    std::ranges::all_of(strand.loads, [this](const Load& load) {
                      return sole_users_[load.resource] == kNoId;
                    });
  if (!strand.is_aside) return false;
  for (const Load& load : strand.loads) sole_users_[load.resource] = id;
  strand.rate = strand.cap;
  return true;
}

void MaxMin::enter(StrandId id) {
  StrandState& strand = strands_[id];
  strand.is_aside = false;
  strand.rate = 0;
  strand.places.clear();
  for (const Load& load : strand.loads) {
    if (!sole_users_.empty()) {
      if (const StrandId other = sole_users_[load.resource]; other < kShared && other != id)
        enter(other);
      sole_users_[load.resource] = kShared;
    }
    Resource& resource = resources_[load.resource];
    if (!resource.users.empty()) note_change(load.resource);
    const double amount = load.amount * strand.scale;
    resource.offered += amount * strand.cap;
    resource.users.push_back({id, static_cast<std::uint32_t>(strand.places.size()), amount});
    strand.places.push_back(static_cast<std::uint32_t>(resource.users.size() - 1));
  }
  added_.push_back(id);
}

void MaxMin::remove(StrandId id) {
  StrandState& state = strands_[id];
  state.is_present = false;
  set_bottleneck(state, kNoId);
  if (state.is_aside) {
    for (const Load& load : state.loads) sole_users_[load.resource] = kNoId;
    return;
  }
  for (std::size_t index = 0; index < state.loads.size(); ++index) {
    Resource& resource = resources_[state.loads[index].resource];
    const std::uint32_t place = state.places[index];
    const double amount = resource.users[place].amount;
    const User last = resource.users[place] = resource.users.back();
    strands_[last.strand].places[last.load] = place;
    resource.users.pop_back();
    if (resource.users.empty()) {
      resource.used = resource.offered = 0;
      if (!sole_users_.empty() && !resource.is_reduced)
        sole_users_[state.loads[index].resource] = kNoId;
      continue;
    }
    resource.used -= amount * state.rate;
    resource.offered -= amount * state.cap;
    note_change(state.loads[index].resource);
  }
}

void MaxMin::set_capacity(ResourceId resource, double capacity, bool is_reduced) {
  resources_[resource].is_reduced = is_reduced;
  if (!sole_users_.empty()) {
    if (sole_users_[resource] < kShared) enter(sole_users_[resource]);
    if (resources_[resource].users.empty()) sole_users_[resource] = is_reduced ? kShared : kNoId;
  }
  if (std::exchange(resources_[resource].capacity, capacity) != capacity &&
      !resources_[resource].users.empty())
    note_change(resource);
}

void MaxMin::set_limit(StrandId id, double limit, ResourceId resource) {
  strands_[id].limiter = resource;
  if (std::exchange(strands_[id].limit, limit) != limit) added_.push_back(id);
}

void MaxMin::note_change(ResourceId id) {
  if (!std::exchange(resources_[id].is_pending, true)) pending_.push_back(id);
}

void MaxMin::set_free(StrandId id) {
  if (!std::exchange(strands_[id].is_free, true)) free_.push_back(id);
}

std::span<const StrandId> MaxMin::solve() {
  free_.clear();
  work_ = 0;
  for (const StrandId id : added_) {
    if (strands_[id].is_present && !strands_[id].is_aside) set_free(id);
  }
  added_.clear();
  changed_.swap(pending_);
  pending_.clear();

  // New strands are placed first. One that takes an old one's place then disturbs no other.
  fill();
  std::size_t solved = free_.size();
  for (const ResourceId id : changed_) {
    resources_[id].is_pending = false;
    free_violators(id);
  }
  for (;;) {
    for (const ResourceId id : touched_) free_violators(id);
    if (free_.size() == solved) break;
    solved = free_.size();
    fill();
  }
  for (const StrandId id : free_) strands_[id].is_free = false;
  return free_;
}

void MaxMin::set_rate(StrandState& strand, double rate) {
  const double change = (rate - std::exchange(strand.rate, rate)) * strand.scale;
  if (change == 0) return;
  for (const Load& load : strand.loads) resources_[load.resource].used += load.amount * change;
}

// The sum is made anew, since the differences of large terms leave too few digits.
double MaxMin::slope_of(const Resource& resource) const {
  double slope = 0;
  for (const User& user : resource.users) {
    if (strands_[user.strand].is_rising) slope += user.amount / strands_[user.strand].size;
  }
  return slope;
}

// Progressive filling of the free strands, into what the others leave.
void MaxMin::fill() {
  for (const ResourceId id : touched_) resources_[id].is_touched = false;
  touched_.clear();
  cap_levels_.clear();
  for (const StrandId id : free_) {
    StrandState& strand = strands_[id];
    set_rate(strand, 0);
    strand.is_rising = true;
    work_ += std::ssize(strand.loads);
    cap_levels_.emplace_back(strand.ceiling() * strand.size, id);
    for (const Load& load : strand.loads) {
      Resource& resource = resources_[load.resource];
      if (!resource.can_fill()) continue;
      if (!std::exchange(resource.is_touched, true)) {
        touched_.push_back(load.resource);
        resource.slope = 0;
      }
      resource.slope += load.amount * strand.scale / strand.size;
    }
  }
  const auto fill_level = [](const Resource& resource) {
    return std::max(0.0, resource.capacity - resource.used) / resource.slope;
  };
  fill_levels_.clear();
  for (const ResourceId id : touched_) fill_levels_.emplace_back(fill_level(resources_[id]), id);
  std::ranges::make_heap(fill_levels_, std::greater{});
  std::ranges::sort(cap_levels_);

  for (const auto& [cap_level, next] : cap_levels_) {
    StrandState& capped = strands_[next];
    while (capped.is_rising && !fill_levels_.empty() && fill_levels_.front().first < cap_level) {
      std::ranges::pop_heap(fill_levels_, std::greater{});
      const auto [bound, id] = fill_levels_.back();
      fill_levels_.pop_back();
      Resource& resource = resources_[id];
      resource.slope = slope_of(resource);
      if (resource.slope == 0) continue;
      const double level = fill_level(resource);
      if (level > bound * (1 + (kSlack / 16)) || level >= cap_level) {
        fill_levels_.emplace_back(level, id);
        std::ranges::push_heap(fill_levels_, std::greater{});
        continue;
      }
      for (const User& user : resource.users) {
        StrandState& strand = strands_[user.strand];
        if (strand.is_rising) stop(strand, level / strand.size, id);
      }
    }
    if (capped.is_rising) stop(capped, capped.ceiling(), kNoId);
  }
}

void MaxMin::set_bottleneck(StrandState& strand, ResourceId bottleneck) {
  if (strand.bottleneck != kNoId) --resources_[strand.bottleneck].stopped;
  if (bottleneck != kNoId) ++resources_[bottleneck].stopped;
  strand.bottleneck = bottleneck;
}

void MaxMin::stop(StrandState& strand, double rate, ResourceId bottleneck) {
  strand.is_rising = false;
  set_bottleneck(strand, bottleneck);
  set_rate(strand, rate);
}

void MaxMin::free_violators(ResourceId id) {
  const Resource& resource = resources_[id];
  const bool is_overfull = resource.used > resource.capacity * (1 + (2 * kSlack));
  if (!is_overfull && resource.stopped == 0) return;
  double highest = 0;
  double lowest_stopped = std::numeric_limits<double>::infinity();
  for (const User& user : resource.users) {
    const StrandState& strand = strands_[user.strand];
    highest = std::max(highest, strand.level());
    if (strand.bottleneck == id) lowest_stopped = std::min(lowest_stopped, strand.level());
  }
  const bool is_unfair = highest > lowest_stopped * (1 + kSlack);
  const bool has_room = !resource.is_full();
  if (!is_overfull && !is_unfair && (!has_room || lowest_stopped > highest)) return;
  for (const User& user : resource.users) {
    const StrandState& strand = strands_[user.strand];
    if (is_overfull || strand.bottleneck == id ||
        (!has_room && strand.level() > lowest_stopped * (1 + kSlack)))
      set_free(user.strand);
  }
}

}  // namespace netweave
