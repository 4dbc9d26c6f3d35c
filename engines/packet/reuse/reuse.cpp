// The part of Reuse that runs reviews and handles what has happened since the previous one.
#include "engines/packet/reuse/reuse.hpp"

#include <algorithm>

#include "collectives/library.hpp"
#include "collectives/member.hpp"
#include "core/format.hpp"

namespace netweave {
namespace {

using Mode = OpenCall::Mode;

const SectionRegistration section{{
    .name = "reuse",
    .help = "Replays a collective that has been simulated on the same ranks under like load. "
            "Results are then close to exact mode's, not equal.",
    .parameters =
        {
            {"samples", Type::integer, "2", "The fewest calls that are measured first", "2..500"},
            {"tolerance", Type::number, "0.02",
             "Measuring goes on until a call's mean time is known to this share, at 95% confidence",
             "0..1"},
        },
    .can_be_off = true,
}};

bool is_active(const GroupCalls& calls) {
  return !calls.open.empty() && calls.open.front().mode != Mode::gathering;
}

// When a held rank can wait no longer for the others.
Time hold_deadline(const OpenCall& call) {
  Time end = kForever;
  if (call.mode != Mode::gathering) return end;
  for (const Rank rank : call.held)
    end = std::min(end, call.begun[rank] + (call.has_packets ? 0 : call.history->hold_limit(rank)));
  return end;
}

}  // namespace

Reuse::Reuse(World& world)
    : world_(world),
      confidence_{world.scenario.section("reuse").integer("samples"),
                  world.scenario.section("reuse").number("tolerance")},
      meter_(world.fabric, world.traffic.table(), stop_request_, kReviewDelay),
      load_(world.plan.topology().links().size()),
      fabric_changes_(world),
      skipped_(world.plan.topology(), world.traffic.table().connections.size()),
      link_visits_(world.plan.topology().links().size()) {
  const Settings& scenario = world.scenario;
  if (scenario.has("telemetry") && scenario.section("telemetry").flag("by_class"))
    scenario.fail("reuse", "cannot keep totals by class; turn telemetry.by_class off");
  std::uint32_t number = 0;
  for (std::uint32_t workload = 0; workload < world.workloads.size(); ++workload) {
    const WorkloadEntry& job = world.workloads[workload];
    Library* library = world.traffic.library_of(workload);
    if (library == nullptr) continue;
    if (job.settings.config().find("message_rows") != nullptr && job.settings.flag("message_rows"))
      job.settings.fail("message_rows", "needs every message, so reuse must be off");
    for (Communicator* communicator : library->communicators()) add_group(*communicator, number);
    ++number;
  }
  if (groups_.empty()) scenario.warn("reuse", "has no effect, as no collective uses the fabric");
  group_visits_.resize(groups_.size());
}

void Reuse::add_group(Communicator& communicator, std::uint32_t job) {
  GroupCalls calls{.communicator = &communicator, .job = job, .histories = {}, .open = {}};
  for (const auto& [call, recipe] : communicator.recipes()) {
    if (recipe.bytes > 0) calls.histories.try_emplace(&recipe, communicator, recipe);
  }
  if (calls.histories.empty()) return;
  const auto group = static_cast<GroupId>(groups_.size());
  for (Rank rank = 0; rank < communicator.shape().ranks(); ++rank) {
    const RankPipes& pipes = communicator.member(rank).pipes();
    for (const auto* ends : {&pipes.out, &pipes.in}) {
      for (const PipeEnd& end : *ends) {
        if (end.connection != kNoId) meter_.assign(end.connection, group);
      }
    }
  }
  reports_.intercept(group, groups_.emplace_back(std::move(calls)));
}

Time Reuse::next_due() const {
  return std::min(stop_request_.due(), deadlines_.empty() ? kForever : deadlines_.begin()->first);
}

std::optional<StopCause> Reuse::act(Time now) {
  now_ = now;
  ++reviews_;
  stop_request_.clear();
  handle_alarms();
  for (const RankReport& report : reports_.take()) handle_report(report);
  if (fabric_changes_.next_change() <= now) handle_fault();
  while (!deadlines_.empty() && deadlines_.begin()->first <= now) {
    const GroupId group = deadlines_.extract(deadlines_.begin()).value().second;
    groups_[group].due = kForever;
    handle_deadline(group);
  }
  update_conditions();
  choose_modes();
  for (const GroupId group : changed_) schedule_review(group);
  changed_.clear();
  return std::nullopt;
}

void Reuse::handle_report(const RankReport& report) {
  GroupCalls& calls = groups_[report.group];
  if (changed_.empty() || changed_.back() != report.group) changed_.push_back(report.group);
  auto call = std::ranges::lower_bound(calls.open, report.index, {}, &OpenCall::index);
  if (report.kind == RankReport::Kind::ended) {
    call->ended[report.rank] = report.time;
    call->sent += report.sent;
    if (++call->ranks_ended < call->ended.size()) return;
    learn(report.group);
    close(report.group);
    return;
  }
  if (call == calls.open.end()) {
    if (calls.open.empty()) meter_.take_traffic(report.group);
    calls.open.emplace_back(calls.histories.at(report.recipe), report.index,
                            calls.communicator->shape().ranks());
    call = std::prev(calls.open.end());
  }
  call->begun[report.rank] = report.time;
  if (report.kind == RankReport::Kind::held) {
    call->held.push_back(report.rank);
  } else {
    call->has_packets = true;
  }
  if (++call->ranks_begun == call->begun.size()) activate(report.group);
}

void Reuse::handle_alarms() {
  std::map<GroupId, bool> disturbed;  // true where the traffic was no collective's
  for (const auto& [link, alarm] : meter_.take_alarms()) {
    for (const LinkLoad::User& user : load_.users(link)) {
      if (user.group != alarm.group) disturbed[user.group] |= alarm.is_foreign;
    }
  }
  for (const auto& [group, is_foreign] : disturbed) {
    interrupted_replays_ += static_cast<int>(is_foreign && active(group).is_undisturbed_replay());
    disturb(group, is_foreign);
  }
}

void Reuse::handle_fault() {
  const bool is_in_server = fabric_changes_.next_change(true) <= now_;
  const auto is_affected = [&](const Footprint* footprint) {
    return is_in_server || footprint == nullptr || !footprint->is_in_server;
  };
  fabric_changes_.advance(now_);
  for (GroupId group = 0; group < groups_.size(); ++group) {
    GroupCalls& calls = groups_[group];
    for (OpenCall& call : calls.open) {
      if (!is_affected(call.history->footprint().get())) continue;
      changed_.push_back(group);
      if (call.mode == Mode::gathering && !call.has_packets) continue;
      call.is_whole = false;
      call.needs_packets = true;
      if (call.footprint) in_packets_.insert(group);
    }
    for (auto& [recipe, history] : calls.histories) {
      if (is_affected(history.footprint().get())) history.forget();
    }
  }
}

void Reuse::handle_deadline(GroupId group) {
  changed_.push_back(group);
  if (!is_active(groups_[group]) || !active(group).follows_model()) return;
  OpenCall& call = active(group);
  advance(group, now_);
  release_ranks(group);
  if (call.ranks_ended == call.ended.size()) {
    if (std::ranges::max(call.ended) <= now_) close(group);
  } else if (call.time_covered() <= 0 && !call.needs_packets && !ignore_brief_overlap(group)) {
    call.needs_packets = true;
    call.history->request_measurement();
    in_packets_.insert(group);
  }
}

void Reuse::schedule_review(GroupId group) {
  GroupCalls& calls = groups_[group];
  Time due = kForever;
  bool is_alarming = false;
  for (OpenCall& call : calls.open) {
    if (hold_deadline(call) <= now_) start_held_ranks(group, call);
    due = std::min(due, hold_deadline(call));
    const bool is_unforeseen = call.mode == Mode::gathering
                                   ? !call.history->footprint() || call.history->can_end_early()
                                   : !call.footprint;
    is_alarming |= call.has_packets && is_unforeseen;
  }
  meter_.set_alarming(group, is_alarming);
  if (is_active(calls) && active(group).follows_model()) {
    const OpenCall& call = active(group);
    if (call.ranks_ended == call.ended.size()) {
      due = std::min(due, std::ranges::max(call.ended));
    } else {
      due = std::min(due, call.time_of(call.model->endings()[call.endings_passed].progress));
      if (!call.needs_packets) due = std::min(due, call.since + call.time_covered());
    }
  }
  due = std::max(due, now_);
  if (due == calls.due) return;
  deadlines_.erase({std::exchange(calls.due, due), group});
  if (due < kForever) deadlines_.emplace(due, group);
}

void Reuse::add_to_samples(Time now, std::span<LinkSample> samples) {
  std::vector<std::pair<const Footprint*, double>> under_way;
  for (const GroupCalls& calls : groups_) {
    if (calls.open.empty() || calls.open.front().mode != Mode::replay) continue;
    under_way.emplace_back(calls.open.front().footprint.get(), calls.open.front().progress_at(now));
  }
  skipped_.add_to_samples(under_way, now, samples);
}

void Reuse::finish(Time now) {
  skipped_.finish();
  now_ = now;
  for (GroupId group = 0; group < groups_.size(); ++group) {
    if (!is_active(groups_[group]) || active(group).mode != Mode::replay) continue;
    OpenCall& call = active(group);
    const bool has_ended =
        call.ranks_ended == call.ended.size() && std::ranges::max(call.ended) <= now;
    count_skipped(group, call.history->payloads(), has_ended ? 1 : call.progress_at(now));
    set_mode(call, Mode::packets);
  }
}

std::vector<std::string> Reuse::warnings(const RunRecords& results) const {
  std::vector<std::string> all;
  Bytes delivered = 0;
  for (const FlowRow& flow : results.flows) delivered += flow.delivered_bytes;
  if (const Bytes skipped = skipped_.totals.skipped_bytes; skipped > 0) {
    all.push_back(fmt::format(
        "reuse: {:.1f}% of the bytes were replayed; queues, marks, trims, drops, pauses and "
        "counts of packets are only of the rest",
        100 * static_cast<double>(skipped) / static_cast<double>(delivered)));
  } else if (!groups_.empty()) {
    all.emplace_back(
        "reuse: no collective repeated closely enough to be replayed, so it only cost time");
  }
  const auto has_timed_out = [](const FlowRow& flow) { return flow.timeouts > 0; };
  if (skipped_.totals.skipped_bytes > 0 && std::ranges::any_of(results.flows, has_timed_out))
    all.emplace_back("reuse: packets timed out, and replays leave out such rare, long waits");
  if (interrupted_replays_ > 0) {
    all.push_back(fmt::format(
        "reuse: other traffic ran into {} replays and found their queues empty, so short "
        "flows may be too quick",
        interrupted_replays_));
  }
  if (has_replayed_beside_other_job_) {
    all.emplace_back(
        "reuse: jobs that share links can fall into step or take turns, which replays miss; "
        "compare a few steps with a run that has reuse off");
  }
  Time uncertain_time = 0;
  for (const GroupCalls& calls : groups_)
    uncertain_time = std::max(uncertain_time, calls.uncertain_time);
  const double share =
      static_cast<double>(uncertain_time) / static_cast<double>(results.sim_time + 1);
  if (share > confidence_.tolerance) {
    all.push_back(fmt::format(
        "reuse: for {:.1f}% of the run a group's calls met conditions that were not measured, too "
        "late to go back to packets; compare with a run that has reuse off",
        100 * share));
  }
  return all;
}

}  // namespace netweave
