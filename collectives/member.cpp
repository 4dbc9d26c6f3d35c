#include "collectives/member.hpp"

#include "core/format.hpp"

namespace netweave {

void Member::note_call(const Call& call, Time now) {
  communicator_->timeline().begin(called_++, now, call);
}

void Member::begin(const Call& call) {
  is_busy_ = true;
  call_ = call;
  schedule_ = communicator_->schedule(rank_, call);
  sent_ = acknowledged_ = received_ = 0;
  take_early_data();
}

void Member::on_delivered(Rank from) {
  if (expects_data() && schedule_->source(received_) == from) {
    ++received_;
    take_early_data();
  } else {
    ++early_[from];
  }
}

void Member::take_early_data() {
  while (!early_.empty() && expects_data()) {
    const auto waiting = early_.find(schedule_->source(received_));
    if (waiting == early_.end()) return;
    ++received_;
    if (--waiting->second == 0) early_.erase(waiting);
  }
}

bool Member::advance(Endpoint& endpoint) {
  const std::int64_t sends = schedule_ ? schedule_->sends() : 0;
  while (sent_ < sends && sent_ - acknowledged_ < kMostUnacknowledged) {
    const Transfer transfer = schedule_->send(sent_);
    if (transfer.needs > received_) break;
    endpoint.send(communicator_->connection(rank_, transfer.to), transfer.data.bytes);
    ++sent_;
  }
  if (acknowledged_ < sends || expects_data()) return false;
  is_busy_ = false;
  schedule_.reset();
  communicator_->timeline().end(ended_++, endpoint.now());
  return true;
}

std::string Member::waiting_for() const {
  const std::string what =
      expects_data()
          ? fmt::format("data from host{}", communicator_->host(schedule_->source(received_)))
          : "acknowledgements";
  return fmt::format("{} {} of a group of {}, for {}", name_of(call_.op), ended_ + 1,
                     communicator_->size(), what);
}

}  // namespace netweave
