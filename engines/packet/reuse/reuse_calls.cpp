// The part of Reuse that takes one call from its last rank's start to its end.
#include <algorithm>

#include "collectives/member.hpp"
#include "engines/packet/reuse/reuse.hpp"

namespace netweave {
namespace {

using Mode = OpenCall::Mode;

// Ranks whose ends are this close, as a share of the call, are told of them in one review.
constexpr double kEndsTogether = 0.02;
// A call that spent more than this share beside a neighbour without packets measures nothing.
constexpr double kMostDoubt = 0.03;

}  // namespace

void Reuse::activate(GroupId group) {
  OpenCall& call = active(group);
  CallMemory& memory = *call.memory;
  call.since = std::ranges::max(call.begun);
  call.footprint = memory.footprint();
  call.mode = Mode::undecided;
  meter_.take_flow(group);
  if (call.footprint) {
    call.pace = memory.pace_for(call.begun);
    load_.add(group, groups_[group].job, *call.footprint);
    const auto time_to_fault =
        static_cast<double>(calendar_.next_change(call.footprint->is_in_server) - now_);
    call.needs_packets |= !memory.is_trusted() || !call.has_pace() || call.ranks_ended > 0 ||
                          time_to_fault < 2 * call.pace->mean_time();
  }
  if (call.has_packets || !call.footprint) {
    start_held_ranks(group, call);
    call.mode = Mode::packets;
  }
  if (call.footprint && (call.has_packets || call.needs_packets)) in_packets_.insert(group);
}

void Reuse::advance(GroupId group, Time time) {
  OpenCall& call = active(group);
  time = std::max(time, call.since);
  if (call.mode == Mode::packets) {
    const TrafficMeter::Flow flow = meter_.take_flow(group);
    Measurement& measured = call.measurement;
    if (measured.stretches.empty() || measured.stretches.back().conditions != call.conditions)
      measured.stretches.push_back({call.conditions, call.since, time, 0});
    measured.stretches.back().to = time;
    measured.stretches.back().sent += flow.sent;
    measured.first_sent = std::min(measured.first_sent, flow.first);
    measured.last_sent = std::max(measured.last_sent, flow.last);
  }
  if (call.follows_pace() ? call.needs_packets : call.lacks_neighbour)
    call.in_doubt += time - call.since;
  call.exposure[call.conditions] += time - call.since;
  call.progress = call.progress_at(time);
  call.since = time;
}

void Reuse::set_mode(OpenCall& call, Mode mode) {
  const bool followed_pace = call.follows_pace();
  call.mode = mode;
  if (followed_pace == call.follows_pace()) return;
  replays_ += followed_pace ? -1 : 1;
  meter_.watch(*call.footprint, followed_pace ? -1 : 1);
}

void Reuse::start_held_ranks(GroupId group, OpenCall& call) {
  const Communicator& communicator = *groups_[group].communicator;
  std::vector<Payload> payloads;
  CallProgress headway{.share = call.progress};
  if (call.footprint) {
    payloads = call.memory->payloads();
    headway.duration =
        call.has_pace() ? call.pace->mean_time() : static_cast<double>(call.footprint->least_time);
  }
  const std::vector<Payload> carried =
      catch_up(communicator, call.memory->recipe(), call.held, std::move(payloads), headway, now_);
  if (std::ranges::any_of(carried, [](const Payload& payload) { return payload.bytes > 0; })) {
    count_skipped(group, carried);
    ++skipped_.totals.resumed;
    call.is_whole = false;
  }
  for (const Rank rank : call.held)
    kernel_->notice(world_.fabric.partition().process_of[communicator.host(rank)]);
  call.held.clear();
  call.has_packets = true;
}

void Reuse::disturb(GroupId group, bool is_foreign) {
  OpenCall& call = active(group);
  if (is_foreign) call.memory->shun(call.is_undisturbed_replay());
  call.is_typical = false;
  call.needs_packets = true;
  in_packets_.insert(group);
}

// Unless it is too late.
void Reuse::drop_back(GroupId group) {
  OpenCall& call = active(group);
  if (call.mode == Mode::replay) {
    advance(group, now_);
    if (call.is_past_going_back(now_)) return;
    call.is_whole = false;
  } else if (call.mode != Mode::undecided) {
    return;
  }
  start_held_ranks(group, call);
  set_mode(call, Mode::packets);
  in_packets_.insert(group);
}

// Where a call meets conditions beyond its evidence only until an end that is too near for going
// back, packets would not show them either.
bool Reuse::ride_out(GroupId group) {
  OpenCall& call = active(group);
  if (!call.has_pace() || call.has_packets || call.needs_packets || call.has_ridden_out)
    return false;
  Time until = now_;
  if (call.is_past_going_back(now_)) {
    until = call.time_of(1);
  } else {
    for (const GroupId other : load_.neighbours(group, *call.footprint)) {
      if (!active(other).is_past_going_back(now_)) return false;
      until = std::max(until, active(other).time_of(1));
    }
  }
  if (until <= now_ || until >= now_ + OpenCall::kLeastTimeLeft || !call.memory->excuse())
    return false;
  call.has_ridden_out = true;
  call.in_doubt += until - now_;
  call.exposure[call.conditions] -= until - now_ + kReviewDelay;
  return true;
}

void Reuse::coast(GroupId group) {
  OpenCall& call = active(group);
  for (Rank rank = 0; rank < call.ended.size(); ++rank) {
    if (call.ended[rank] == kNever) groups_[group].communicator->member(rank).hold();
  }
  set_mode(call, Mode::coasting);
  in_packets_.erase(group);
}

void Reuse::release_ranks(GroupId group) {
  OpenCall& call = active(group);
  const Communicator& communicator = *groups_[group].communicator;
  const std::vector<Pace::Ending>& endings = call.pace->endings();
  if (call.ranks_ended == call.ended.size() ||
      call.time_of(endings[call.endings_passed].progress) > now_ + 1) {
    return;
  }
  for (; call.endings_passed < endings.size(); ++call.endings_passed) {
    const auto [progress, rank] = endings[call.endings_passed];
    if (progress > call.progress + kEndsTogether) return;
    if (call.ended[rank] != kNever) continue;
    call.ended[rank] = call.time_of(progress);
    ++call.ranks_ended;
    communicator.member(rank).release(call.ended[rank]);
    kernel_->notice(world_.fabric.partition().process_of[communicator.host(rank)]);
  }
}

void Reuse::count_skipped(GroupId group, std::span<const Payload> payloads, double share) {
  const OpenCall& call = active(group);
  const double skipped = static_cast<double>(skipped_.add(payloads, now_, share)) /
                         static_cast<double>(call.memory->recipe().bytes);
  if (const Communicator& communicator = *groups_[group].communicator; share == 1 && skipped < 1) {
    skipped_.add(*call.footprint, skipped, HostBytes(payloads, communicator),
                 HostBytes(call.memory->payloads(), communicator));
  } else {
    skipped_.add(*call.footprint, skipped);
  }
  ++skipped_.totals.collectives;
  for (const auto& [met, time] : call.exposure)
    has_replayed_beside_other_job_ |= (met.jobs & ~Conditions::bit_of(groups_[group].job)) != 0;
  groups_[group].communicator->note_skipped(call.index, skipped);
}

void Reuse::learn(GroupId group) {
  OpenCall& call = active(group);
  CallMemory& memory = *call.memory;
  const Time start = std::ranges::max(call.begun);
  const Time end = std::ranges::max(call.ended);
  advance(group, end);
  memory.learn_waits(call.begun, call.ended);
  if (!call.is_whole && call.needs_packets) memory.doubt();
  if (!call.is_whole) return;
  const std::deque<OpenCall>& open = groups_[group].open;
  memory.learn_links(meter_.take_traffic(group), call.sent,
                     open.size() > 1 && open[1].memory == &memory, world_.plan.topology());
  if (!memory.footprint() || calendar_.is_lossy(*memory.footprint())) return;
  if (!call.footprint) {
    call.is_typical = meter_.was_alone(group, *memory.footprint(), start);
    call.pace = memory.pace_for(call.begun);
  }
  // A replay could not tell the ranks of so short a call in time.
  if (!call.is_typical || std::ranges::min(call.ended) < start + kReviewDelay ||
      static_cast<double>(call.in_doubt) > kMostDoubt * static_cast<double>(end - start)) {
    return;
  }
  call.measurement.ends = call.ended;
  const bool is_news = !call.has_pace() || call.time_covered() <= 0;
  memory.learn_pace(*call.pace, call.measurement, is_news, confidence_);
}

void Reuse::close(GroupId group) {
  OpenCall& call = active(group);
  if (call.mode == Mode::replay) count_skipped(group, call.memory->payloads());
  if (call.follows_pace()) groups_[group].is_needed = false;
  set_mode(call, Mode::packets);
  if (call.footprint) load_.remove(group, *call.footprint);
  meter_.take_traffic(group);
  in_packets_.erase(group);
  groups_[group].in_doubt += call.in_doubt;
  groups_[group].open.pop_front();
}

}  // namespace netweave
