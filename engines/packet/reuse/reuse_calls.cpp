// The part of Reuse that takes one call from its last rank's start to its end.
#include <algorithm>

#include "collectives/member.hpp"
#include "engines/packet/reuse/reuse.hpp"

namespace netweave {
namespace {

using Mode = OpenCall::Mode;

// Ranks whose ends are this close, as a share of the call, are released in one review.
constexpr double kEndsTogether = 0.02;
// A measurement is discarded if more than this share of it lacked a neighbour's packets.
constexpr double kMostUncertainShare = 0.03;

}  // namespace

void Reuse::activate(GroupId group) {
  OpenCall& call = active(group);
  CallHistory& history = *call.history;
  call.since = std::ranges::max(call.begun);
  call.footprint = history.footprint();
  call.mode = Mode::undecided;
  meter_.take_injection(group);
  if (call.footprint) {
    call.model = history.model_for(call.begun);
    load_.add(group, groups_[group].job, *call.footprint);
    const auto time_to_fault =
        static_cast<double>(fabric_changes_.next_change(call.footprint->is_in_server) - now_);
    call.needs_packets |= !history.is_replayable() || !call.has_model() || call.ranks_ended > 0 ||
                          time_to_fault < 2 * call.model->mean_time();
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
    const TrafficMeter::Injection injection = meter_.take_injection(group);
    Measurement& measured = call.measurement;
    if (measured.stretches.empty() || measured.stretches.back().conditions != call.conditions)
      measured.stretches.push_back({call.conditions, call.since, time, 0});
    measured.stretches.back().to = time;
    measured.stretches.back().sent += injection.sent;
    measured.first_sent = std::min(measured.first_sent, injection.first);
    measured.last_sent = std::max(measured.last_sent, injection.last);
  }
  if (call.follows_model() ? call.needs_packets : call.lacks_neighbour)
    call.uncertain_time += time - call.since;
  call.exposure[call.conditions] += time - call.since;
  call.progress = call.progress_at(time);
  call.since = time;
}

void Reuse::set_mode(OpenCall& call, Mode mode) {
  const bool followed_model = call.follows_model();
  call.mode = mode;
  if (followed_model == call.follows_model()) return;
  replays_ += followed_model ? -1 : 1;
  meter_.watch(*call.footprint, followed_model ? -1 : 1);
}

void Reuse::start_held_ranks(GroupId group, OpenCall& call) {
  const Communicator& communicator = *groups_[group].communicator;
  std::vector<Payload> payloads;
  CallProgress progress{.share = call.progress};
  if (call.footprint) {
    payloads = call.history->payloads();
    progress.duration = call.has_model() ? call.model->mean_time()
                                         : static_cast<double>(call.footprint->least_time);
  }
  const std::vector<Payload> carried = catch_up(communicator, call.history->recipe(), call.held,
                                                std::move(payloads), progress, now_);
  if (std::ranges::any_of(carried, [](const Payload& payload) { return payload.bytes > 0; })) {
    count_skipped(group, carried);
    ++skipped_.totals.resumed;
    call.is_whole = false;
  }
  for (const Rank rank : call.held)
    kernel_->note_new_timer(world_.fabric.partition().process_of[communicator.host(rank)]);
  call.held.clear();
  call.has_packets = true;
}

void Reuse::disturb(GroupId group, bool is_foreign) {
  OpenCall& call = active(group);
  if (is_foreign) call.history->back_off(call.is_undisturbed_replay());
  call.is_typical = false;
  call.needs_packets = true;
  in_packets_.insert(group);
}

// Makes a held or replayed call send packets, unless the replay is too near its end.
void Reuse::resume_packets(GroupId group) {
  OpenCall& call = active(group);
  if (call.mode == Mode::replay) {
    advance(group, now_);
    if (call.is_too_late_to_resume(now_)) return;
    call.is_whole = false;
  } else if (call.mode != Mode::undecided) {
    return;
  }
  start_held_ranks(group, call);
  set_mode(call, Mode::packets);
  in_packets_.insert(group);
}

// Returns whether a call may ignore unmeasured conditions because it, or all its neighbours, are
// about to end. It is then too late to resume packets, so a measurement would not show them either.
bool Reuse::ignore_brief_overlap(GroupId group) {
  OpenCall& call = active(group);
  if (!call.has_model() || call.has_packets || call.needs_packets || call.has_ignored_overlap)
    return false;
  Time until = now_;
  if (call.is_too_late_to_resume(now_)) {
    until = call.time_of(1);
  } else {
    for (const GroupId other : load_.neighbours(group, *call.footprint)) {
      if (!active(other).is_too_late_to_resume(now_)) return false;
      until = std::max(until, active(other).time_of(1));
    }
  }
  if (until <= now_ || until >= now_ + OpenCall::kLeastTimeLeft ||
      !call.history->allow_unmeasured_overlap())
    return false;
  call.has_ignored_overlap = true;
  call.uncertain_time += until - now_;
  call.exposure[call.conditions] -= until - now_ + kReviewDelay;
  return true;
}

void Reuse::time_packets_by_model(GroupId group) {
  OpenCall& call = active(group);
  for (Rank rank = 0; rank < call.ended.size(); ++rank) {
    if (call.ended[rank] == kNever) groups_[group].communicator->member(rank).hold();
  }
  set_mode(call, Mode::timed_packets);
  in_packets_.erase(group);
}

void Reuse::release_ranks(GroupId group) {
  OpenCall& call = active(group);
  const Communicator& communicator = *groups_[group].communicator;
  const std::vector<TimingModel::Ending>& endings = call.model->endings();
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
    kernel_->note_new_timer(world_.fabric.partition().process_of[communicator.host(rank)]);
  }
}

void Reuse::count_skipped(GroupId group, std::span<const Payload> payloads, double share) {
  const OpenCall& call = active(group);
  const double skipped = static_cast<double>(skipped_.add(payloads, now_, share)) /
                         static_cast<double>(call.history->recipe().bytes);
  if (const Communicator& communicator = *groups_[group].communicator; share == 1 && skipped < 1) {
    skipped_.add(*call.footprint, skipped, HostBytes(payloads, communicator),
                 HostBytes(call.history->payloads(), communicator));
  } else {
    skipped_.add(*call.footprint, skipped);
  }
  ++skipped_.totals.collectives;
  for (const auto& [conditions, time] : call.exposure)
    has_replayed_beside_other_job_ |=
        (conditions.jobs & ~Conditions::bit_of(groups_[group].job)) != 0;
  groups_[group].communicator->note_skipped(call.index, skipped);
}

void Reuse::learn(GroupId group) {
  OpenCall& call = active(group);
  CallHistory& history = *call.history;
  const Time start = std::ranges::max(call.begun);
  const Time end = std::ranges::max(call.ended);
  advance(group, end);
  history.learn_waits(call.begun, call.ended);
  if (!call.is_whole && call.needs_packets) history.request_measurement();
  if (!call.is_whole) return;
  const std::deque<OpenCall>& open = groups_[group].open;
  history.learn_links(meter_.take_traffic(group), call.sent,
                      open.size() > 1 && open[1].history == &history, world_.plan.topology());
  if (!history.footprint() || fabric_changes_.is_lossy(*history.footprint())) return;
  if (!call.footprint) {
    call.is_typical = meter_.was_alone(group, *history.footprint(), start);
    call.model = history.model_for(call.begun);
  }
  // A call is also useless as a sample if a rank ended before a review could have released it.
  if (!call.is_typical || std::ranges::min(call.ended) < start + kReviewDelay ||
      static_cast<double>(call.uncertain_time) >
          kMostUncertainShare * static_cast<double>(end - start)) {
    return;
  }
  call.measurement.ends = call.ended;
  const bool is_unforeseen = !call.has_model() || call.time_covered() <= 0;
  history.learn_timing(*call.model, call.measurement, is_unforeseen, confidence_);
}

void Reuse::close(GroupId group) {
  OpenCall& call = active(group);
  if (call.mode == Mode::replay) count_skipped(group, call.history->payloads());
  if (call.follows_model()) groups_[group].is_needed = false;
  set_mode(call, Mode::packets);
  if (call.footprint) load_.remove(group, *call.footprint);
  meter_.take_traffic(group);
  in_packets_.erase(group);
  groups_[group].uncertain_time += call.uncertain_time;
  groups_[group].open.pop_front();
}

}  // namespace netweave
