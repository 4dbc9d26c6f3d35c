#include "collectives/caller.hpp"

#include <algorithm>
#include <stdexcept>

#include "collectives/member.hpp"
#include "core/text.hpp"

namespace netweave {
namespace {

class HostCaller final : public Caller {
 public:
  HostCaller(const std::vector<Membership>& memberships, const PipeNames& names) : names_(names) {
    members_.reserve(memberships.size());
    for (const auto& [group, communicator, rank] : memberships) {
      members_.emplace_back(*communicator, rank,
                            kFirstNumber + static_cast<std::uint32_t>(groups_.size()), finished_);
      groups_.push_back(group);
    }
  }

  void call(Endpoint& endpoint, GroupId group, const Call& call, std::uint32_t ticket) override {
    member_of(group).call(endpoint, call, ticket);
  }

  void on_wake(Endpoint& endpoint, std::uint32_t token) override {
    members_[token - kFirstNumber].on_wake(endpoint);
  }

  void on_delivered(Endpoint& endpoint, std::uint32_t tag) override {
    const PipeName& pipe = names_.of(tag);
    if (PipeNames::is_credit(tag)) {
      member_of(pipe.group).on_credit(endpoint, {pipe.reader, pipe.pipe_index});
    } else {
      member_of(pipe.group).on_data(endpoint, {pipe.writer, pipe.pipe_index});
    }
  }

  // A tree has no one reader to give credits.
  void on_acknowledged(Endpoint& endpoint, std::uint32_t tag) override {
    const PipeName& pipe = names_.of(tag);
    if (pipe.pipe_index == Peer::kTree)
      member_of(pipe.group).on_credit(endpoint, Peer::tree(pipe.writer));
  }

  std::uint32_t take_finished() override {
    if (finished_.empty()) return kNoId;
    const std::uint32_t ticket = finished_.front();
    finished_.pop();
    return ticket;
  }

  [[nodiscard]] std::string waiting_for() const override {
    std::vector<std::string> waits;
    for (const Member& member : members_) {
      if (std::string wait = member.waiting_for(); !wait.empty()) waits.push_back(std::move(wait));
    }
    return join(waits, "; ");
  }

 private:
  Member& member_of(GroupId group) {
    const auto found = std::ranges::lower_bound(groups_, group);
    if (found == groups_.end() || *found != group)
      throw std::logic_error("a host took part in a group that it is not in");
    return members_[found - groups_.begin()];
  }

  const PipeNames& names_;
  Ring<std::uint32_t> finished_;
  std::vector<GroupId> groups_;
  std::vector<Member> members_;
};

}  // namespace

std::unique_ptr<Caller> make_caller(const std::vector<Membership>& memberships,
                                    const PipeNames& names) {
  return std::make_unique<HostCaller>(memberships, names);
}

}  // namespace netweave
