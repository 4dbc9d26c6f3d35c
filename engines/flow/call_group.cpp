#include "engines/flow/call_group.hpp"

#include <algorithm>
#include <ranges>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/processor.hpp"
#include "engines/flow/flow_calls.hpp"

namespace netweave {

CallGroup::CallGroup(std::uint32_t workload, GroupRef group)
    : seats_(group.communicator().shape().ranks()), open_(1), workload_(workload), group_(group) {}

CallGroup::Repeated& CallGroup::repeated_for(const Call& call) {
  for (const auto& [known, repeated] : recent_) {
    if (known == call && repeated != nullptr) return *repeated;
  }
  const auto [entry, is_new] = repeated_.try_emplace(call);
  std::ranges::rotate(recent_, recent_.end() - 1);
  recent_.front() = {call, &entry->second};
  if (is_new) {
    const Recipe* recipe = group_.communicator().find(call);
    if (recipe == nullptr) throw std::logic_error("a collective was not announced");
    Transfer& transfer = entry->second.transfer = {workload_, group_, recipe};
    transfer.bytes = recipe->bytes;
    entry->second.has_plan = recipe->plan != nullptr;
    if (recipe->plan) transfer.payloads = payloads_of(group_.communicator(), *recipe).value();
  }
  return entry->second;
}

void CallGroup::open(const Call& call) {
  const std::uint32_t index = opened_++;
  if (index - closed_ == open_.size()) {
    std::vector<Open> larger(2 * open_.size());
    for (std::uint32_t each = closed_; each < index; ++each)
      larger[each % larger.size()] = std::move(open_call(each));
    open_ = std::move(larger);
    open_mask_ = static_cast<std::uint32_t>(open_.size() - 1);
  }
  Open& opened = open_call(index);
  opened.call = call;
  opened.repeated = &repeated_for(call);
  opened.has_plan = opened.repeated->has_plan;
  opened.begun = opened.ended = 0;
  opened.longest_pause = 0;
  opened.begun_at.resize(seats_.size());
  opened.tickets.resize(seats_.size());
  times_.push_back({opened.repeated, network_->now()});
}

void CallGroup::call(Rank rank, const Call& call, std::uint32_t ticket) {
  Seat& seat = seats_[rank];
  if (seat.made == opened_) open(call);
  Open& made = open_call(seat.made);
  if (made.call != call) {
    throw InputError(fmt::format("call {} of a group of {} is {} of {} B, but {} of {} B on host{}",
                                 seat.made + 1, seats_.size(), name_of(made.call.op),
                                 made.call.size, name_of(call.op), call.size,
                                 group_.communicator().host(rank)));
  }
  made.tickets[rank] = ticket;
  if (seat.made++ == seat.ended) begin(rank, true);
}

bool CallGroup::is_run_outside(std::uint32_t index) const {
  return runner_ != nullptr && index >= first_outside_;
}

void CallGroup::begin(Rank rank, bool is_being_called) {
  const std::uint32_t index = seats_[rank].ended;
  Open& call = open_call(index);
  call.begun_at[rank] = network_->now();
  call.longest_pause = std::max(call.longest_pause, network_->now() - seats_[rank].ended_at);
  const bool is_last = ++call.begun == seats_.size();
  if (is_last) times_[index].last_start = network_->now();
  if (!call.has_plan) {
    end(rank, is_being_called);
    return;
  }
  if (is_run_outside(index)) runner_->begin(*this, rank, call.repeated->transfer);
  if (is_last) start_strand();
}

// The last rank to begin a call has ended the one before, and so have all others.
void CallGroup::start_strand() {
  Open& call = open_call(closed_);
  const Time now = network_->now();
  const Onset onset{call.begun_at, last_finish_ == kNever ? kForever : now - last_finish_,
                    closed_ > 0 && times_[closed_ - 1].repeated == call.repeated,
                    call.longest_pause};
  strand_ = network_->start(call.repeated->transfer, onset, *this, 0, is_run_outside(closed_));
  if (call.repeated->first_start == kNever) call.repeated->first_start = now;
  times_[closed_].skipped =
      is_run_outside(closed_)
          ? 0
          : static_cast<float>(1 - network_->strands()[strand_].cost.as_packets);
}

void CallGroup::end_rank(Rank rank) { end(rank, false); }

void CallGroup::end(Rank rank, bool is_being_called) {
  Seat& seat = seats_[rank];
  Open& call = open_call(seat.ended++);
  seat.ended_at = network_->now();
  const std::uint32_t ticket = call.tickets[rank];
  if (++call.ended == seats_.size()) close();
  if (seat.made > seat.ended) begin(rank, is_being_called);
  seat.caller->finish(ticket, !is_being_called);
}

void CallGroup::close() {
  Repeated& repeated = *open_call(closed_).repeated;
  ++repeated.ended;
  times_[closed_++].finish = repeated.last_finish = network_->now();
  if (strand_ == kNoId) return;
  last_finish_ = network_->now();
  network_->end(std::exchange(strand_, kNoId));
}

void CallGroup::on_goal(StrandId id) {
  const Strand& strand = network_->strands()[id];
  const double reached = strand.goal;
  const std::uint32_t index = closed_;
  const std::shared_ptr<const Endings> endings = reached < 1 ? strand.cost.endings : nullptr;
  if (endings)
    network_->strands().set_goal(id, *std::ranges::upper_bound(endings->distinct, reached));
  for (const Seat& seat : seats_) prefetch_line(seat.caller);
  for (const Seat& seat : seats_) prefetch_line(seat.caller->host());
  if (!endings) {
    for (const Seat& seat : seats_) seat.caller->host()->prefetch_agent();
  }
  for (Rank rank = 0; rank < seats_.size(); ++rank) {
    if (seats_[rank].ended == index && (!endings || endings->by_rank[rank] <= reached))
      end(rank, false);
  }
}

void CallGroup::hand_over(CallRunner& runner, bool has_strand) {
  runner_ = &runner;
  first_outside_ = strand_ == kNoId || has_strand ? closed_ : closed_ + 1;
  if (strand_ != kNoId && has_strand) {
    const double progress = network_->strands()[strand_].progress_at(network_->now());
    times_[closed_].skipped = static_cast<float>(progress);
    network_->set_zoomed(strand_, true, progress);
  }
  for (Rank rank = 0; rank < seats_.size(); ++rank) {
    const Seat& seat = seats_[rank];
    if (seat.made > seat.ended && (strand_ == kNoId || seat.ended > closed_))
      runner.begin(*this, rank, open_call(seat.ended).repeated->transfer);
  }
}

void CallGroup::take_back(double progress) {
  runner_ = nullptr;
  if (strand_ == kNoId || !network_->strands()[strand_].is_zoomed) return;
  times_[closed_].skipped =
      std::min(1.0F, times_[closed_].skipped + static_cast<float>(1 - progress));
  network_->set_zoomed(strand_, false, progress);
}

std::string CallGroup::waiting_for(Rank rank) const {
  const Seat& seat = seats_[rank];
  if (seat.made == seat.ended) return {};
  const Open& call = open_call(seat.ended);
  return fmt::format("{} {} of a group of {}, for {}", name_of(call.call.op), seat.ended + 1,
                     seats_.size(),
                     call.begun < seats_.size()
                         ? fmt::format("{} more ranks to begin it", seats_.size() - call.begun)
                         : "its data, which a dead link holds up");
}

void CallGroup::add_replays(ReuseTotals& totals) const {
  for (const Times& times : times_ | std::views::take(closed_)) {
    const Bytes bytes =
        std::llround(times.skipped * static_cast<double>(times.repeated->transfer.bytes));
    totals.skipped_bytes += bytes;
    totals.collectives += static_cast<int>(bytes > 0);
  }
}

std::vector<CollectiveRecord> CallGroup::records() const {
  std::map<const Repeated*, std::shared_ptr<const CallKind>> kinds;
  for (const auto& [call, repeated] : repeated_)
    kinds[&repeated] = group_.communicator().kind_of(call);
  std::vector<CollectiveRecord> records;
  records.reserve(times_.size());
  for (const Times& times : times_) {
    const bool sends = times.repeated->transfer.bytes > 0;
    records.push_back({.kind = kinds.at(times.repeated),
                       .start = times.start,
                       .finish = times.finish,
                       .last_start = times.finish == kNever ? kNever : times.last_start,
                       .skipped = sends ? times.skipped : 0});
  }
  return records;
}

}  // namespace netweave
