#include "engines/ideal/ideal_calls.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "core/format.hpp"
#include "core/id_map.hpp"
#include "core/ring.hpp"

namespace netweave {
namespace {

class IdealCalls final : public CallService {
 public:
  explicit IdealCalls(std::function<void(HostId)> wake) : wake_(std::move(wake)) {}

  GroupId add_group(std::vector<HostId> hosts, std::string_view /*algorithm*/) override {
    groups_.push_back({std::ssize(hosts)});
    return static_cast<GroupId>(groups_.size() - 1);
  }
  std::uint32_t add_pair_sizes(std::shared_ptr<const PairSizes> /*sizes*/) override {
    return pair_sizes_++;
  }
  Cost announce(GroupId /*group*/, const Call& /*call*/) override { return {}; }
  [[nodiscard]] std::unique_ptr<Caller> caller(HostId host) override {
    return std::make_unique<IdealCaller>(*this, host);
  }
  [[nodiscard]] std::vector<CollectiveRecord> records(GroupId group) const override {
    std::vector<CollectiveRecord> records;
    records.reserve(groups_[group].calls.size());
    for (const auto& [kind, start, finish] : groups_[group].calls)
      records.push_back({.kind = *kind, .start = start, .finish = finish, .last_start = finish});
    return records;
  }

 private:
  class IdealCaller final : public Caller {
   public:
    IdealCaller(IdealCalls& service, HostId host) : service_(service), host_(host) {}

    void call(Endpoint& endpoint, GroupId group, const Call& call, std::uint32_t ticket) override {
      service_.join(service_.groups_[group], calls_made_[group]++, call, {this, ticket},
                    endpoint.now());
    }
    void on_wake(Endpoint& /*endpoint*/, std::uint32_t /*token*/) override {}
    void on_delivered(Endpoint& /*endpoint*/, std::uint32_t /*tag*/) override {}
    void on_acknowledged(Endpoint& /*endpoint*/, std::uint32_t /*tag*/) override {}

    std::uint32_t take_finished() override {
      const std::uint32_t ticket = std::exchange(first_finished_, kNoId);
      if (ticket != kNoId && !more_finished_.empty()) {
        first_finished_ = more_finished_.front();
        more_finished_.pop();
      }
      return ticket;
    }

    void finish(std::uint32_t ticket) {
      if (first_finished_ != kNoId) {
        more_finished_.push(ticket);
      } else {
        first_finished_ = ticket;
      }
      service_.wake_(host_);
    }

    [[nodiscard]] std::string waiting_for() const override {
      std::vector<GroupId> own = calls_made_.ids();
      std::ranges::sort(own);
      for (const GroupId id : own) {
        const Group& group = service_.groups_[id];
        // A rank that has not made a group's first open call has made none of the others.
        if (group.open.empty()) continue;
        const std::vector<WaitingCaller>& callers = group.open.front();
        if (std::ranges::count(callers, this, &WaitingCaller::caller) == 0) continue;
        return fmt::format("{} {}, which {} of {} ranks have called",
                           (*group.calls[group.open.first()].kind)->op, group.open.first(),
                           callers.size(), group.ranks);
      }
      return {};
    }

   private:
    IdealCalls& service_;
    HostId host_;
    std::uint32_t first_finished_ = kNoId;  // a ticket; there is seldom a second
    Ring<std::uint32_t> more_finished_;
    IdMap<std::uint32_t, 8> calls_made_;  // by group
  };

  using Kind = std::shared_ptr<const CallKind>;

  struct WaitingCaller {
    IdealCaller* caller;
    std::uint32_t ticket;
  };
  struct Made {
    const Kind* kind;
    Time start;
    Time finish = kNever;
  };
  struct Group {
    std::int64_t ranks;
    Ring<std::vector<WaitingCaller>> open =
        {};  // by number; calls end in the order of their starts
    std::vector<Made> calls = {};
  };

  const Kind& kind_of(const Call& call, std::int64_t ranks) {
    Kind& kind = kinds_[{call.op, ranks, call.size}];
    if (!kind) {
      kind = shared_kind({.op = std::string(name_of(call.op)),
                          .ranks = ranks,
                          .bytes = call.size,
                          .estimate = 0,
                          .algorithm = "ideal"});
    }
    return kind;
  }

  void join(Group& group, std::int64_t number, const Call& call, WaitingCaller joining, Time now) {
    if (number == group.open.past_last()) {
      group.open.push({});
      group.calls.push_back({&kind_of(call, group.ranks), now});
    }
    std::vector<WaitingCaller>& callers = group.open[number];
    callers.push_back(joining);
    if (std::ssize(callers) < group.ranks) return;
    group.calls[number].finish = now;
    for (const auto& [caller, ticket] : callers) caller->finish(ticket);
    group.open.pop();
  }

  std::function<void(HostId)> wake_;
  std::vector<Group> groups_;
  std::uint32_t pair_sizes_ = 0;
  std::map<std::tuple<Operation, std::int64_t, Bytes>, Kind> kinds_;  // by op, ranks and size
};

}  // namespace

std::unique_ptr<CallService> make_ideal_calls(std::function<void(HostId)> wake) {
  return std::make_unique<IdealCalls>(std::move(wake));
}

}  // namespace netweave
