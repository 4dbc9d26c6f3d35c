#include "engines/packet/reuse/link_load.hpp"

#include <algorithm>
#include <utility>

namespace netweave {
namespace {

// A call that hardly loads a link still waits in its queue.
constexpr std::int64_t kLeastOwnLoad = Footprint::kFullLoad / 4;

// Each level of crowding stands for an eighth more load than the one below.
int crowding_of(std::int64_t load) {
  int step = 1;
  for (std::int64_t bound = Footprint::kFullLoad * 17 / 16; load > bound; bound += bound / 8)
    ++step;
  return step;
}

}  // namespace

void LinkLoad::add(std::uint32_t group, std::uint32_t job, const Footprint& footprint) {
  is_affected_.resize(std::max<std::size_t>(is_affected_.size(), group + 1));
  for (const auto& [id, load] : footprint.shares) {
    links_[id].load += load;
    links_[id].users.push_back({group, load > 0 ? Conditions::bit_of(job) : 0});
    if (load > 0) mark_users(links_[id]);
  }
}

void LinkLoad::remove(std::uint32_t group, const Footprint& footprint) {
  for (const auto& [id, load] : footprint.shares) {
    links_[id].load -= load;
    std::erase_if(links_[id].users, [&](const User& user) { return user.group == group; });
    if (load > 0) mark_users(links_[id]);
  }
}

void LinkLoad::mark_users(const OnLink& link) {
  for (const User& user : link.users) {
    if (is_affected_[user.group]) continue;
    is_affected_[user.group] = true;
    affected_.push_back(user.group);
  }
}

std::vector<std::uint32_t> LinkLoad::take_affected() {
  for (const std::uint32_t group : affected_) is_affected_[group] = false;
  std::ranges::sort(affected_);
  return std::exchange(affected_, {});
}

std::vector<std::uint32_t> LinkLoad::neighbours(std::uint32_t group,
                                                const Footprint& footprint) const {
  std::vector<std::uint32_t> groups;
  for (const Footprint::Share& share : footprint.shares) {
    for (const User& user : links_[share.link].users) {
      if (user.group != group && user.job_bit != 0) groups.push_back(user.group);
    }
  }
  return groups;
}

Conditions LinkLoad::conditions(std::uint32_t group, const Footprint& footprint) const {
  std::int64_t highest = 0;
  std::uint64_t jobs = 0;
  for (const auto& [id, own] : footprint.shares) {
    const OnLink& link = links_[id];
    if (link.load == own) continue;
    highest = std::max(highest, link.load - own + std::max(own, kLeastOwnLoad));
    for (const User& user : link.users) {
      if (user.group != group) jobs |= user.job_bit;
    }
  }
  return {highest == 0 ? 0 : crowding_of(highest), jobs};
}

}  // namespace netweave
