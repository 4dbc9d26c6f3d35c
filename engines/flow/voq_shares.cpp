#include "engines/flow/voq_shares.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace netweave {
namespace {

constexpr double kNoLimit = std::numeric_limits<double>::infinity();
constexpr double kSameShare = 1e-4;

void keep_distinct(std::vector<std::uint32_t>& ids) {
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
}

}  // namespace

void VoqShares::add(StrandId id, std::span<const Voqs> voqs) {
  is_used_ |= !voqs.empty();
  if (!is_used_ && id < strands_.size()) return;
  if (id >= strands_.size()) strands_.resize(id + 1);
  strands_[id].voqs = voqs;
  strands_[id].limits.assign(voqs.size(), kNoLimit);
}

void VoqShares::revise(MaxMin& solver, std::span<const StrandId> solved) {
  if (!is_used_) return;
  stale_.assign(solver.changed().begin(), solver.changed().end());
  for (const StrandId id : solved) {
    for (const Load& load : solver.strand(id).loads) stale_.push_back(load.resource);
  }
  keep_distinct(stale_);
  revised_.clear();
  for (const ResourceId resource : stale_) {
    if (list_members(solver, resource)) {
      share(solver, resource);
    } else {
      for (const MaxMin::User& user : solver.users(resource)) set_limit(user, kNoLimit);
    }
  }
  keep_distinct(revised_);
  for (const StrandId id : revised_) {
    const std::vector<double>& limits = strands_[id].limits;
    const auto least = std::ranges::min_element(limits);
    solver.set_limit(id, *least, solver.strand(id).loads[least - limits.begin()].resource);
  }
}

// Returns whether VOQs compete for the resource.
bool VoqShares::list_members(const MaxMin& solver, ResourceId resource) {
  if (solver.offered(resource) <= solver.capacity(resource) * (1 + kSameShare)) return false;
  members_.clear();
  for (const MaxMin::User& user : solver.users(resource)) {
    const std::span<const Voqs> voqs = strands_[user.strand].voqs;
    if (voqs.empty() || voqs[user.load].width == 0) return false;
    members_.push_back({user, voqs[user.load]});
  }
  std::ranges::stable_sort(members_, {}, [](const Member& member) {
    return std::pair(member.voqs.exits, member.voqs.name);
  });
  return !members_.empty() && members_.front().voqs.name != members_.back().voqs.name;
}

// One that this resource holds back is taken to want all that its other limits allow.
double VoqShares::wanted_rate(const MaxMin& solver, ResourceId resource,
                              const MaxMin::User& user) const {
  if (solver.bottleneck(user.strand) != resource) return solver.rate(user.strand);
  double rate = solver.strand(user.strand).cap;
  const std::vector<double>& limits = strands_[user.strand].limits;
  for (std::size_t load = 0; load < limits.size(); ++load) {
    if (load != user.load) rate = std::min(rate, limits[load]);
  }
  return rate;
}

void VoqShares::share_out(std::span<Claim> claims, double capacity) {
  std::vector<Claim*> order;
  double weights = 0;
  for (Claim& claim : claims) {
    order.push_back(&claim);
    weights += claim.weight;
  }
  std::ranges::stable_sort(order, {},
                           [](const Claim* each) { return each->amount / each->weight; });
  for (Claim* claim : order) {
    const double fair = capacity * claim->weight / std::max(weights, claim->weight);
    claim->is_cut = claim->amount >= fair * (1 - kSameShare);
    claim->amount = std::min(claim->amount, fair);
    capacity -= claim->amount;
    weights -= claim->weight;
  }
}

void VoqShares::share(const MaxMin& solver, ResourceId resource) {
  std::vector<Claim> of_members;
  std::vector<Claim> of_queues;
  std::vector<std::size_t> firsts;  // by queue, its first member
  for (const auto& [user, voqs] : members_) {
    if (firsts.empty() || members_[firsts.back()].voqs.name != voqs.name) {
      firsts.push_back(of_members.size());
      of_queues.push_back({.weight = voqs.width});
    }
    of_members.push_back({.weight = user.amount / solver.strand(user.strand).size,
                          .amount = user.amount * wanted_rate(solver, resource, user)});
    of_queues.back().amount += of_members.back().amount;
  }
  for (std::size_t first = 0, end = 0; first < firsts.size(); first = end) {
    const std::uint64_t exits = members_[firsts[first]].voqs.exits;
    while (end < firsts.size() && members_[firsts[end]].voqs.exits == exits) ++end;
    for (std::size_t queue = first; queue < end; ++queue)
      of_queues[queue].weight /= static_cast<double>(end - first + 1);
  }
  firsts.push_back(members_.size());

  share_out(of_queues, solver.capacity(resource));
  for (std::size_t queue = 0; queue < of_queues.size(); ++queue) {
    if (!of_queues[queue].is_cut) continue;
    share_out(std::span(of_members).subspan(firsts[queue], firsts[queue + 1] - firsts[queue]),
              of_queues[queue].amount);
  }
  for (std::size_t index = 0; index < members_.size(); ++index) {
    const MaxMin::User& user = members_[index].user;
    const Claim& claim = of_members[index];
    set_limit(user, claim.is_cut && claim.amount > 0 ? claim.amount / user.amount : kNoLimit);
  }
}

void VoqShares::set_limit(const MaxMin::User& user, double limit) {
  std::vector<double>& limits = strands_[user.strand].limits;
  if (limits.empty()) return;
  double& own = limits[user.load];
  if (own == limit || std::abs(own - limit) <= kSameShare * std::min(own, limit)) return;
  own = limit;
  revised_.push_back(user.strand);
}

}  // namespace netweave
