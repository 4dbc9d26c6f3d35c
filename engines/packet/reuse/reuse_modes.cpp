// The part of Reuse that decides which calls run as packets. A call's packets give the right time
// only while all calls on its links send theirs, so calls that share links change mode together.
#include <algorithm>

#include "engines/packet/reuse/reuse.hpp"

namespace netweave {
namespace {

using Mode = OpenCall::Mode;

}  // namespace

void Reuse::update_conditions() {
  for (const GroupId group : load_.take_affected()) {
    if (groups_[group].open.empty() || !active(group).footprint) continue;
    OpenCall& call = active(group);
    const Conditions conditions = load_.conditions(group, *call.footprint);
    if (conditions.crowding > 0 && overlaps_other_bursts(group)) disturb(group, true);
    const bool is_new = call.exposure.empty();
    if (!is_new && conditions == call.conditions) continue;
    if (!is_new) advance(group, now_);
    call.conditions = conditions;
    call.exposure.try_emplace(conditions);
    changed_.push_back(group);
    if (call.has_model()) call.rate = call.model->rate(conditions);
    if (is_new && !call.model->has_measured(conditions) && !ignore_brief_overlap(group)) {
      call.needs_packets = true;
      in_packets_.insert(group);
    }
  }
}

// Two jobs' bursts can collide or take turns, and each overlap sets the timing of the next. A
// replay at mean rates would lose that.
bool Reuse::overlaps_other_bursts(GroupId group) {
  const Footprint& footprint = *active(group).footprint;
  return footprint.is_bursty &&
         std::ranges::any_of(load_.neighbours(group, footprint), [&](GroupId other) {
           return groups_[other].job != groups_[group].job && active(other).footprint->is_bursty;
         });
}

void Reuse::choose_modes() {
  const std::vector<GroupId> firsts(in_packets_.begin(), in_packets_.end());
  for (const GroupId group : firsts) {
    if (group_visits_[group] != reviews_) choose_modes(linked_to(group));
  }
  for (const GroupId group : changed_) {
    if (!groups_[group].open.empty() && active(group).mode == Mode::undecided)
      set_mode(active(group), Mode::replay);
  }
}

std::vector<Reuse::GroupId> Reuse::linked_to(GroupId first) {
  std::vector<GroupId> linked{first};
  group_visits_[first] = reviews_;
  for (std::size_t next = 0; next < linked.size(); ++next) {
    for (const Footprint::Share& share : active(linked[next]).footprint->shares) {
      if (!load_.has_data(share.link) ||
          std::exchange(link_visits_[share.link], reviews_) == reviews_)
        continue;
      for (const LinkLoad::User& user : load_.users(share.link)) {
        if (std::exchange(group_visits_[user.group], reviews_) != reviews_)
          linked.push_back(user.group);
      }
    }
  }
  return linked;
}

void Reuse::choose_modes(std::span<const GroupId> linked) {
  int needing_packets = 0;
  bool has_all_packets = true;
  for (const GroupId group : linked) {
    OpenCall& call = active(group);
    if (call.mode != Mode::undecided) advance(group, now_);
    if (call.mode == Mode::packets && !call.needs_packets)
      call.needs_packets = call.time_covered() <= 0;
    // A call that can no longer run as plain packets has no use for its neighbours' packets.
    const bool can_use_them =
        call.mode != Mode::timed_packets && (call.mode != Mode::replay || call.ranks_ended == 0);
    needing_packets += static_cast<int>(call.needs_packets && can_use_them);
    has_all_packets &= call.mode == Mode::packets;
  }
  for (const GroupId group : linked) {
    groups_[group].is_needed = needing_packets > static_cast<int>(active(group).needs_packets);
    if (has_all_packets) continue;
    changed_.push_back(group);
    if (needing_packets > 0) {
      resume_packets(group);
    } else if (active(group).mode == Mode::packets) {
      time_packets_by_model(group);
    }
  }
  const auto follows_model = [&](const LinkLoad::User& user) {
    return user.job_bit != 0 && active(user.group).follows_model();
  };
  const bool has_replays =
      std::ranges::any_of(linked, [&](GroupId group) { return active(group).follows_model(); });
  for (const GroupId group : linked) {
    OpenCall& call = active(group);
    if (call.mode != Mode::packets) {
      in_packets_.erase(group);
      // The call's rate under these conditions is unknown, so the mean is the safest guess.
      if (call.needs_packets) call.rate = 1 / call.model->mean_time();
      continue;
    }
    call.lacks_neighbour =
        has_replays &&
        std::ranges::any_of(call.footprint->shares, [&](const Footprint::Share& share) {
          return std::ranges::any_of(load_.users(share.link), follows_model);
        });
  }
}

}  // namespace netweave
