#include "engines/flow/flow_calls.hpp"

#include <algorithm>
#include <utility>

#include "core/text.hpp"

namespace netweave {

void FlowCaller::finish(std::uint32_t ticket, bool wakes) {
  if (first_finished_ == kNoId) {
    first_finished_ = ticket;
  } else {
    later_finished_.push(ticket);
    ++later_count_;
  }
  if (wakes) host_->wake(workload_, kFirstNumber);
}

void FlowCaller::call(Endpoint& /*endpoint*/, GroupId group, const Call& call,
                      std::uint32_t ticket) {
  const Seat& seat = *std::ranges::find(seats_, group, &Seat::id);
  seat.group->call(seat.rank, call, ticket);
}

std::uint32_t FlowCaller::take_finished() {
  if (first_finished_ == kNoId) return kNoId;
  const std::uint32_t ticket = std::exchange(first_finished_, kNoId);
  if (later_count_ > 0) {
    first_finished_ = later_finished_.front();
    later_finished_.pop();
    --later_count_;
  }
  return ticket;
}

std::string FlowCaller::waiting_for() const {
  std::vector<std::string> waits;
  for (const Seat& seat : seats_) {
    if (std::string wait = seat.group->waiting_for(seat.rank); !wait.empty())
      waits.push_back(std::move(wait));
  }
  return netweave::join(waits, "; ");
}

void FlowCalls::connect(FluidNetwork& network, const FlowHosts& hosts) {
  for (const auto& [host, caller] : callers_) caller->connect(*hosts.at(host));
  for (CallGroup& group : groups_) group.connect(network);
  memberships_.clear();
}

GroupId FlowCalls::add_group(std::vector<HostId> hosts, std::string_view algorithm) {
  const GroupId id = library_->group_count();
  for (Rank rank = 0; rank < hosts.size(); ++rank) memberships_[hosts[rank]].emplace_back(id, rank);
  library_->add_group(std::move(hosts), algorithm);
  groups_.emplace_back(workload_, GroupRef{library_.get(), id});
  return id;
}

std::unique_ptr<Caller> FlowCalls::caller(HostId host) {
  auto caller = std::make_unique<FlowCaller>(workload_);
  callers_.emplace_back(host, caller.get());
  for (const auto& [id, rank] : memberships_[host]) {
    caller->join(id, groups_[id], rank);
    groups_[id].seat(rank, *caller);
  }
  return caller;
}

std::vector<CollectiveRecord> FlowCalls::records(GroupId group) const {
  return groups_[group].records();
}

}  // namespace netweave
