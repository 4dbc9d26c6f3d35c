// The part of TreePlanner that replaces the trees which failures break.
#include <algorithm>
#include <set>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "net/trees/tree_planner.hpp"

namespace netweave {
namespace {

// By the time at which the manager acts. A repair has no fault: it only lets it try again.
using Notices = std::map<Time, std::vector<const LinkFault*>>;

Notices notices_of(const FaultPlan& faults, Time delay) {
  Notices notices;
  for (const LinkFault& fault : faults.links) {
    if (fault.effect != LinkFault::Effect::down) continue;
    if (fault.period.from > 0) notices[fault.period.from + delay].push_back(&fault);
    if (fault.period.until != kForever) notices.try_emplace(fault.period.until + delay);
  }
  return notices;
}

}  // namespace

// A tree whose hosts resend outlasts an outage that has ended. Any other may have lost a packet.
bool TreePlanner::is_broken(std::uint32_t row, Time now) const {
  const Time since = table_.trees[row].recovers ? now : claims_[row].laid_at;
  return std::ranges::any_of(links_of(row), [&](LinkId link) { return down_until_[link] > since; });
}

// It keeps off links that have ever failed, which may flap, unless it has no other way.
bool TreePlanner::rebuild(std::uint32_t row, Time now) {
  const Tree old = table_.trees[row];
  std::vector<HostId> sources;
  std::vector<HostId> destinations;
  for (const TreeMember& member : table_.members_of(old)) {
    if (member.is_source) sources.push_back(member.host);
    if (member.is_destination) destinations.push_back(member.host);
  }
  const Request request{sources, destinations, claims_[row].reservation, old.payload,
                        claims_[row].header};
  hold(row, -1);
  for (const Time horizon : {Time{0}, now}) {
    horizon_ = horizon;
    const std::optional<std::uint32_t> successor = lay(request, row);
    if (!successor) continue;
    Tree& tree = table_.trees[*successor];
    tree.state = Tree::State::planned;
    tree.recovers = old.recovers;
    tree.data_class = old.data_class;
    tree.blank = old.blank;
    claims_[*successor].laid_at = now;
    table_.trees[row].successor = *successor;
    table_.rebuilds.push_back({now, row});
    return true;
  }
  hold(row, 1);
  return false;
}

void TreePlanner::plan_rebuilds(const FaultPlan& faults, const Settings& reconvergence) {
  constexpr std::size_t kMostMembers = 4'000'000;
  const Notices notices = notices_of(faults, reconvergence.time("global"));
  if (notices.empty()) return;
  std::map<LinkId, std::vector<std::uint32_t>> users;  // of the links that fail
  for (const auto& [time, noticed] : notices) {
    for (const LinkFault* fault : noticed)
      users.insert({{fault->link, {}}, {opposite_of(fault->link), {}}});
  }
  const auto enlist = [&](std::uint32_t row) {
    for (const LinkId link : links_of(row)) {
      if (const auto found = users.find(link); found != users.end()) found->second.push_back(row);
    }
  };
  for (std::uint32_t row = 0; row < table_.trees.size(); ++row) enlist(row);

  const std::size_t most_members = table_.members.size() + kMostMembers;
  std::set<std::uint32_t> suspects;
  for (const auto& [now, noticed] : notices) {
    for (const LinkFault* fault : noticed) {
      note_outage(*fault);
      for (const LinkId link : {fault->link, opposite_of(fault->link)}) {
        std::erase_if(users[link],
                      [&](std::uint32_t row) { return table_.trees[row].successor != kNoId; });
        suspects.insert(users[link].begin(), users[link].end());
      }
    }
    const auto first_new = static_cast<std::uint32_t>(table_.trees.size());
    // The ports that one tree gives up may be what another lacks.
    const auto is_settled = [&, time = now](std::uint32_t row) {
      return !is_broken(row, time) || rebuild(row, time);
    };
    while (std::erase_if(suspects, is_settled) > 0) {
    }
    divide_slots(first_new);
    for (std::uint32_t row = first_new; row < table_.trees.size(); ++row) enlist(row);
    if (table_.members.size() > most_members) {
      reconvergence.fail("global",
                         fmt::format("the faults have reduction trees rebuilt for more than the "
                                     "limit of {} hosts in all; raise it, or have fewer outages",
                                     kMostMembers));
    }
  }
  if (table_.rebuilds.empty()) return;
  reconvergence.note("trees", fmt::format("{} rebuilt, the first at {}", table_.rebuilds.size(),
                                          format_time(table_.rebuilds.front().time)));
}

}  // namespace netweave
