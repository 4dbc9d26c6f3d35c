#include "engines/flow/zoom.hpp"

#include <algorithm>

#include "core/kernel/cores.hpp"

namespace netweave {
namespace {

double framed_bytes_of(const Transfer& transfer) {
  double bytes = 0;
  for (const Payload& payload : transfer.payloads)
    bytes += static_cast<double>(payload.bytes + payload.framing);
  return bytes;
}

// A tree's sources cannot send one by one, as the background does.
bool has_tree_on(const std::vector<bool>& links, const Communicator& group, FluidFabric& fabric) {
  for (Rank rank = 0; rank < group.shape().ranks(); ++rank) {
    for (const PipeEnd& out : group.pipes(rank).out) {
      if (!out.peer.is_tree()) continue;
      const Payload byte{out.connection, 1};
      for (const Load& load : fabric.footprint_of({&byte, 1}, 1).loads) {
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
  parts_.scheduler.skip_to(now);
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
  testbed_->advance(last_progress_ = network.now());
  for (std::uint32_t actor = 0; actor < groups_.size(); ++actor) take_over(actor);
  parts_.messages.hand_over(*this);
  network.settle();
  background_.emplace(network, *testbed_, links_);
  for (const StrandId id : network.strands().all()) background_->update(id);
}

// What is left of a call under way runs as a smaller call. If that would be all latency, the whole
// call stands in for it where the zoom ends first, and otherwise it goes on as background.
void Zoom::take_over(std::uint32_t actor) {
  Group& group = groups_[actor];
  CallGroup& calls = *group.calls;
  if (calls.strand() == kNoId) {
    calls.hand_over(*this, false);
    return;
  }
  const Strand& strand = parts_.network.strands()[calls.strand()];
  const Time now = parts_.network.now();
  const double left = 1 - strand.progress_at(now);
  const double least = least_share_of(*strand.transfer);
  const bool outlasts_zoom = left >= strand.speed * static_cast<double>(scope_.span().until - now);
  const auto [recipe, share] = cut_down(*strand.transfer, left >= least ? left : 1);
  const bool takes_it = share <= 1.1 * left || outlasts_zoom;
  if (takes_it) {
    ++calls_taken_over_;
    group.first_progress = 1 - left;
    group.share = share;
    for (Rank rank = 0; rank < group.only_helps.size(); ++rank, ++awaited_) {
      group.only_helps[rank] = calls.has_ended_first(rank);
      testbed_->call(actor, rank, recipe, now);
    }
  }
  calls.hand_over(*this, takes_it);
}

Time Zoom::order_time() const { return std::max(parts_.network.now(), testbed_->now()); }

void Zoom::begin(CallGroup& group, Rank rank, const Transfer& transfer) {
  ++awaited_;
  testbed_->call(actor_of_group_.at(&group.ref().communicator()), rank, *transfer.recipe,
                 order_time());
}

bool Zoom::takes(ConnectionId connection) const {
  return scope_.follows(parts_.network.fabric().world().traffic.table().connections[connection]);
}

void Zoom::send(ConnectionId connection, Bytes bytes) {
  const auto [entry, is_new] = actor_of_line_.try_emplace(connection);
  if (is_new) lines_[entry->second = testbed_->add_stream(connection)] = {connection};
  lines_.at(entry->second).undelivered.push(bytes);
  awaited_ += 2;
  testbed_->send(entry->second, {order_time(), bytes});
}

Time Zoom::next_event() const { return awaited_ > 0 ? testbed_->next_event() : kForever; }

// An agent that packets wake gives its next order when the testbed may already be up to one step
// further.
void Zoom::advance(Time limit) {
  constexpr Time kStep = 250 * kNanosecond;
  parts_.recorder.set_recording(phase_ == Phase::showing);
  testbed_->advance(std::min(limit, next_event() + kStep));
  parts_.recorder.set_recording(false);
  for (const Outcome& outcome : testbed_->take_outcomes()) {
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
  if (awaited_ == 0) last_progress_ = testbed_->now();
  if (testbed_->now() - last_progress_ < fabric.world().stall_horizon) return;
  last_progress_ = testbed_->now();
  const Bytes before = std::exchange(bytes_, testbed_->delivered());
  const Strands& strands = parts_.network.strands();
  const auto is_stuck = [&](StrandId id) {
    return strands[id].is_zoomed &&
           last_progress_ - strands[id].started >= fabric.world().stall_horizon;
  };
  if (before == bytes_ && fabric.next_change() == kForever &&
      std::ranges::any_of(strands.all(), is_stuck)) {
    scope_.settings().fail("",
                           "its packets ended in a deadlock or a stall, which the flow engine "
                           "cannot model; use engine: packet");
  }
}

void Zoom::on_event(std::uint32_t actor, std::uint32_t detail) {
  --awaited_;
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
  group.bytes_before += std::exchange(group.share, 1) * framed_bytes_of(*strand.transfer);
  group.first_progress = 0;
}

void Zoom::on_epoch_end() {
  if (!background_) return;
  for (const StrandId id : parts_.network.strands().all()) background_->stop(id);
  background_->forget_routes();
}

// The fluid goes on from where the packets have got to.
void Zoom::close(Time now) {
  background_.reset();
  for (std::uint32_t actor = 0; actor < groups_.size(); ++actor) {
    const Group& group = groups_[actor];
    double progress = 0;
    if (const StrandId id = group.calls->strand(); id != kNoId) {
      const double delivered =
          static_cast<double>(testbed_->delivered_by_group(actor)) - group.bytes_before;
      progress =
          group.first_progress +
          (delivered / std::max(1.0, framed_bytes_of(*parts_.network.strands()[id].transfer)));
    }
    group.calls->take_back(std::clamp(progress, 0.0, 1.0));
  }
  parts_.messages.take_back([this](ConnectionId connection) {
    const std::uint32_t actor = actor_of_line_.at(connection);
    return testbed_->delivered_by_stream(actor) - lines_.at(actor).delivered;
  });
  for (const auto& [actor, line] : lines_) {
    for (std::int64_t left = line.unacknowledged; left > 0; --left)
      parts_.messages.acknowledge(line.connection);
  }
  if (phase_ == Phase::showing) parts_.report.end_zoom(now);
  phase_ = phase_ == Phase::showing ? Phase::over : Phase::waiting;
  bytes_ = testbed_->delivered();
  awaited_ = 0;
  testbed_.reset();
}

void Zoom::finish(Time end) {
  if (is_open()) close(end);
}

}  // namespace netweave
