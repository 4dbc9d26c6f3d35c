#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "engines/flow/call_group.hpp"
#include "engines/flow/flow_hosts.hpp"

namespace netweave {

// One host's side of a job's calls.
class FlowCaller final : public Caller {
 public:
  explicit FlowCaller(std::uint32_t workload) : workload_(workload) {}

  void join(GroupId id, CallGroup& group, Rank rank) { seats_.push_back({id, rank, &group}); }
  void connect(AgentRuntime& host) { host_ = &host; }
  [[nodiscard]] const AgentRuntime* host() const { return host_; }
  // Wakes the host's agent, unless the call has ended while the agent was making it.
  void finish(std::uint32_t ticket, bool wakes);

  void call(Endpoint& endpoint, GroupId group, const Call& call, std::uint32_t ticket) override;
  void on_wake(Endpoint& /*endpoint*/, std::uint32_t /*token*/) override {}
  void on_delivered(Endpoint& /*endpoint*/, std::uint32_t /*tag*/) override {}
  void on_acknowledged(Endpoint& /*endpoint*/, std::uint32_t /*tag*/) override {}
  std::uint32_t take_finished() override;
  [[nodiscard]] std::string waiting_for() const override;

 private:
  struct Seat {
    GroupId id;
    Rank rank;
    CallGroup* group;
  };

  // The agent nearly always takes a ticket before the next comes, so the first is kept here.
  std::uint32_t first_finished_ = kNoId;
  std::uint32_t later_count_ = 0;
  std::uint32_t workload_;
  AgentRuntime* host_ = nullptr;
  std::vector<Seat> seats_;  // ascending by id
  Ring<std::uint32_t> later_finished_;
};

// One job's collectives under the flow engine. Its library plans them and makes their connections,
// but no rank takes a step.
class FlowCalls final : public CallService {
 public:
  FlowCalls(std::unique_ptr<Library> library, std::uint32_t workload)
      : library_(std::move(library)), workload_(workload) {}

  // Must be called before the run.
  void connect(FluidNetwork& network, const FlowHosts& hosts);
  [[nodiscard]] std::deque<CallGroup>& groups() { return groups_; }

  GroupId add_group(std::vector<HostId> hosts, std::string_view algorithm) override;
  std::uint32_t add_pair_sizes(std::shared_ptr<const PairSizes> sizes) override {
    return library_->add_pair_sizes(std::move(sizes));
  }
  Cost announce(GroupId group, const Call& call) override {
    return library_->announce(group, call);
  }
  [[nodiscard]] std::unique_ptr<Caller> caller(HostId host) override;
  [[nodiscard]] std::vector<CollectiveRecord> records(GroupId group) const override;
  [[nodiscard]] const Library* planner() const override { return library_.get(); }

 private:
  std::unique_ptr<Library> library_;
  std::uint32_t workload_;
  std::vector<std::pair<HostId, FlowCaller*>> callers_;
  std::deque<CallGroup> groups_;
  std::map<HostId, std::vector<std::pair<GroupId, Rank>>> memberships_;
};

}  // namespace netweave
