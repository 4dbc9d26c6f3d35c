#include "engines/flow/zoom.hpp"

#include <algorithm>

#include "core/kernel/cores.hpp"

namespace netweave {
namespace {

// A tree's sources cannot send one by one, as the background does.
bool has_tree_on(const std::vector<bool>& links, const Communicator& group, FluidFabric& fabric) {
  for (Rank rank = 0; rank < group.shape().ranks(); ++rank) {
    for (const PipeEnd& out : group.pipes(rank).out) {
      if (!out.peer.is_tree()) continue;
      for (const Load& load : fabric.footprint_of(out.connection).loads) {
        if (links[fabric.pool_of(load)]) return true;
      }
    }
  }
  return false;
}

}  // namespace

Time Zoom::next_time() const {
  if (phase_ == Phase::waiting) return scope_.warm_up_start();
  if (phase_ == Phase::warming_up) return scope_.span().from;
  return phase_ == Phase::showing ? scope_.span().until : kForever;
}

std::optional<StopCause> Zoom::act(Time now) {
  parts_.scheduler.skip_to(last_event_ = now);
  if (phase_ == Phase::waiting) {
    open();
    phase_ = Phase::warming_up;
  } else if (phase_ == Phase::warming_up) {
    parts_.report.begin_zoom(*testbed_, links_, now);
    phase_ = Phase::showing;
  } else {
    close(now);
  }
  parts_.network.settle();
  return std::nullopt;
}

void Zoom::begin_unseen(Time now) {
  parts_.scheduler.skip_to(now);
  open();
  parts_.network.settle();
}

void Zoom::end_unseen(Time now) {
  parts_.scheduler.skip_to(now);
  close(now);
  parts_.network.settle();
}

void Zoom::open() {
  FluidNetwork& network = parts_.network;
  const World& world = network.fabric().world();
  links_ = scope_.links(network.fabric());
  Testbed::Traffic traffic{.may_be_any = true};
  for (CallGroup* calls : parts_.groups) {
    const Communicator& group = calls->ref().communicator();
    if (!scope_.holds(calls->workload(), group) && !has_tree_on(links_, group, network.fabric()))
      continue;
    actor_of_group_[&group] = static_cast<std::uint32_t>(groups_.size());
    groups_.push_back({calls, std::vector<bool>(group.shape().ranks())});
    traffic.groups.push_back(calls->ref());
  }
  testbed_ = std::make_unique<Testbed>(
      world, traffic,
      Testbed::Conditions{world.faults, world.fabric.shared_routes(), world.traffic.table().seed,
                          threads_ > 0 ? threads_ : usable_cores()});
  std::vector<std::uint32_t> others;
  for (std::uint32_t actor = 0; actor < groups_.size(); ++actor) {
    if (can_catch_up(groups_[actor])) {
      catch_up(actor);
    } else {
      others.push_back(actor);
    }
  }
  testbed_->advance(last_progress_ = network.now());
  lockstep_ = std::make_unique<Lockstep>(*testbed_);
  for (const std::uint32_t actor : others) take_over(actor);
  for (Group& group : groups_) group.calls->hand_over(*this, group.has_taken_strand);
  parts_.messages.hand_over(*this);
  network.settle();
  background_.emplace(network, *testbed_, *lockstep_, links_);
  for (const StrandId id : network.strands().all()) background_->update(id);
}

// A call that nothing has disturbed so far can run again from its start, if that costs no more than
// its share of a trial. Its packets then stand just where they would have.
bool Zoom::can_catch_up(const Group& group) const {
  constexpr double kAsIfAlone = 0.98;
  const FluidNetwork& network = parts_.network;
  if (group.calls->strand() == kNoId || network.trials() == nullptr) return false;
  const Strand& strand = network.strands()[group.calls->strand()];
  const double done = strand.progress_at(network.now());
  return strand.progress_before_epoch == 0 &&
         done * strand.cost.time >=
             kAsIfAlone * static_cast<double>(network.now() - strand.started) &&
         done * strand.transfer->footprint.hops * static_cast<double>(network.strands().count()) <=
             network.trials()->options().hops;
}

// Each rank begins `recipe` when it began its call, but no sooner than `earliest`.
void Zoom::take_strand(std::uint32_t actor, const Recipe& recipe, Time earliest) {
  Group& group = groups_[actor];
  ++calls_taken_over_;
  group.has_taken_strand = true;
  for (Rank rank = 0; rank < group.only_helps.size(); ++rank, ++awaited_) {
    group.only_helps[rank] = group.calls->has_ended_first(rank);
    testbed_->call(actor, rank, recipe, std::max(earliest, group.calls->begun_at(rank)));
  }
}

void Zoom::catch_up(std::uint32_t actor) {
  const Strand& strand = parts_.network.strands()[groups_[actor].calls->strand()];
  // A longer lead changes nothing.
  take_strand(actor, *strand.transfer->recipe, strand.started - std::llround(strand.cost.time));
}

// What is left of any other call runs as a smaller call. If that would be all latency, the whole
// call stands in for it where the zoom ends first, and otherwise it goes on as background.
void Zoom::take_over(std::uint32_t actor) {
  Group& group = groups_[actor];
  const CallGroup& calls = *group.calls;
  if (calls.strand() == kNoId) return;
  const Strand& strand = parts_.network.strands()[calls.strand()];
  const Time now = parts_.network.now();
  const double left = 1 - strand.progress_at(now);
  const double least = least_share_of(*strand.transfer);
  const bool outlasts_zoom = left >= strand.speed * static_cast<double>(scope_.span().until - now);
  const auto [recipe, share] = cut_down(*strand.transfer, left >= least ? left : 1);
  if (share > 1.1 * left && !outlasts_zoom) return;
  group.first_progress = 1 - left;
  group.share = share;
  take_strand(actor, recipe, now);
}

void Zoom::begin(CallGroup& group, Rank rank, const Transfer& transfer) {
  ++awaited_;
  const std::uint32_t actor = actor_of_group_.at(&group.ref().communicator());
  lockstep_->give(parts_.network.now(), [this, actor, rank, recipe = transfer.recipe](Time time) {
    testbed_->call(actor, rank, *recipe, time);
  });
}

bool Zoom::takes(ConnectionId connection) const {
  return scope_.follows(parts_.network.fabric().world().traffic.table().connections[connection]);
}

void Zoom::send(ConnectionId connection, Bytes bytes) {
  const auto [entry, is_new] = actor_of_line_.try_emplace(connection);
  if (is_new) lines_[entry->second = testbed_->add_stream(connection)] = {connection};
  lines_.at(entry->second).undelivered.push(bytes);
  awaited_ += 2;
  lockstep_->give(parts_.network.now(), [this, actor = entry->second, bytes](Time time) {
    testbed_->send(actor, {time, bytes});
  });
}

Time Zoom::next_event() const { return awaited_ > 0 ? lockstep_->next_event() : kForever; }

Time Zoom::last_event() const {
  if (awaited_ == 0) return last_event_;
  return std::max({last_event_, lockstep_->last_step(), testbed_->kernel().last_arrival()});
}

void Zoom::advance(Time limit) {
  parts_.recorder.set_recording(phase_ == Phase::showing);
  const std::vector<Outcome> outcomes = lockstep_->advance(limit);
  parts_.recorder.set_recording(false);
  for (const Outcome& outcome : outcomes) {
    if (outcome.kind == Outcome::Kind::call_ended) {
      parts_.scheduler.add(outcome.time, *this, outcome.actor, outcome.rank);
    } else if (lines_.contains(outcome.actor)) {
      parts_.scheduler.add(outcome.time, *this, outcome.actor,
                           static_cast<std::uint32_t>(outcome.kind));
    }
  }
  check_progress();
}

// Pauses are refreshed for ever in a deadlock, so the packets would never run out of events.
void Zoom::check_progress() {
  FluidFabric& fabric = parts_.network.fabric();
  // A call sends nothing while it is launched.
  const Time horizon = std::max(fabric.world().stall_horizon, kMillisecond);
  if (awaited_ == 0) last_progress_ = testbed_->now();
  if (testbed_->now() - last_progress_ < horizon) return;
  last_progress_ = testbed_->now();
  const Bytes before = std::exchange(bytes_at_last_check_, testbed_->delivered());
  const Strands& strands = parts_.network.strands();
  const auto is_stuck = [&](StrandId id) {
    return strands[id].is_zoomed && last_progress_ - strands[id].started >= horizon;
  };
  if (before == bytes_at_last_check_ && fabric.next_change() == kForever &&
      std::ranges::any_of(strands.all(), is_stuck)) {
    scope_.settings().fail("",
                           "its packets ended in a deadlock or a stall, which the flow engine "
                           "cannot model; use engine: packet");
  }
}

void Zoom::on_event(std::uint32_t actor, std::uint32_t detail) {
  --awaited_;
  last_event_ = parts_.network.now();
  if (actor < groups_.size()) {
    Group& group = groups_[actor];
    if (group.only_helps[detail]) {
      group.only_helps[detail] = false;
    } else {
      group.calls->end_rank(detail);
    }
    return;
  }
  Line& line = lines_.at(actor);
  if (static_cast<Outcome::Kind>(detail) == Outcome::Kind::acknowledged) {
    --line.unacknowledged;
    parts_.messages.acknowledge(line.connection);
    return;
  }
  line.delivered += line.undelivered.front();
  line.undelivered.pop();
  ++line.unacknowledged;
  parts_.messages.deliver(line.connection);
}

void Zoom::on_new_speed(StrandId id) {
  if (background_) background_->update(id);
}

void Zoom::on_end(StrandId id) {
  if (!background_) return;
  background_->stop(id);
  const Strand& strand = parts_.network.strands()[id];
  if (!strand.is_zoomed || !strand.transfer->is_call()) return;
  Group& group = groups_[actor_of_group_.at(&strand.transfer->group.communicator())];
  for (const auto& [connection, bytes, framing] : strand.transfer->payloads)
    group.bytes_before[connection] += group.share * static_cast<double>(bytes + framing);
  group.share = 1;
  group.first_progress = 0;
}

void Zoom::on_epoch_end() {
  if (!background_) return;
  for (const StrandId id : parts_.network.strands().all()) background_->stop(id);
  background_->forget_routes();
}

// Bytes are a poor clock: a call first waits, and some of its connections run far ahead of others.
// So the fluid's own progress holds, as far as the packets' bytes allow. It is no less than that of
// the slowest connection, and no more than that of all bytes with all of the waiting done.
double Zoom::progress_of(Group& group) const {
  const Strand& strand = parts_.network.strands()[group.calls->strand()];
  double slowest = 1;
  double delivered = 0;
  double total = 0;
  for (const auto& [connection, bytes, framing] : strand.transfer->payloads) {
    const auto size = static_cast<double>(std::max<Bytes>(1, bytes + framing));
    const double arrived =
        static_cast<double>(testbed_->delivered_by(connection)) - group.bytes_before[connection];
    const double share = std::clamp(group.first_progress + (arrived / size), 0.0, 1.0);
    slowest = std::min(slowest, share);
    delivered += share * size;
    total += size;
  }
  const double waiting = std::clamp(strand.cost.fixed / strand.cost.time, 0.0, 1.0);
  const double most = waiting + ((1 - waiting) * delivered / std::max(total, 1.0));
  return std::min(std::max(strand.progress_at(parts_.network.now()), (1 - waiting) * slowest),
                  most);
}

// The fluid goes on from where the packets have got to.
void Zoom::close(Time now) {
  background_.reset();
  parts_.report.keep_totals();
  for (Group& group : groups_)
    group.calls->take_back(group.calls->strand() == kNoId ? 0 : progress_of(group));
  parts_.messages.take_back([this](ConnectionId connection) {
    const std::uint32_t actor = actor_of_line_.at(connection);
    return testbed_->delivered_by_stream(actor) - lines_.at(actor).delivered;
  });
  for (const auto& [actor, line] : lines_) {
    for (std::int64_t left = line.unacknowledged; left > 0; --left)
      parts_.messages.acknowledge_in_time(line.connection);
  }
  if (phase_ == Phase::showing) parts_.report.end_zoom(now, now == scope_.span().until);
  phase_ = phase_ == Phase::showing ? Phase::over : Phase::waiting;
  bytes_ += testbed_->delivered();
  awaited_ = bytes_at_last_check_ = 0;
  groups_.clear();
  actor_of_group_.clear();
  actor_of_line_.clear();
  lines_.clear();
  lockstep_.reset();
  testbed_.reset();
}

void Zoom::finish(StopCause cause, Time end) {
  if (!is_open()) return;
  if (cause == StopCause::out_of_events) {
    parts_.recorder.set_recording(phase_ == Phase::showing);
    lockstep_->end_step();
    parts_.recorder.set_recording(false);
  }
  close(end);
}

}  // namespace netweave
