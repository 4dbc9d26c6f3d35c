#include "engines/ideal/ideal_calls.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "core/format.hpp"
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
    return groups_[group].records;
  }

 private:
  class IdealCaller final : public Caller {
   public:
    IdealCaller(IdealCalls& service, HostId own) : host(own), service_(service) {}

    void call(Endpoint& endpoint, GroupId group, const Call& call, std::uint32_t ticket) override {
      service_.join({group, calls_made_[group]++}, call, {this, ticket}, endpoint.now());
    }
    void on_wake(Endpoint& /*endpoint*/, std::uint32_t /*token*/) override {}
    void on_delivered(Endpoint& /*endpoint*/, std::uint32_t /*tag*/) override {}
    void on_acknowledged(Endpoint& /*endpoint*/, std::uint32_t /*tag*/) override {}

    std::optional<std::uint32_t> take_finished() override {
      if (finished.empty()) return std::nullopt;
      const std::uint32_t ticket = finished.front();
      finished.pop();
      return ticket;
    }

    [[nodiscard]] std::string waiting_for() const override {
      for (const auto& [key, callers] : service_.open_calls_) {
        if (std::ranges::count(callers, this, &WaitingCaller::caller) == 0) continue;
        const CollectiveRecord& record = service_.groups_[key.first].records[key.second];
        return fmt::format("{} {}, which {} of {} ranks have called", record.kind->op, key.second,
                           callers.size(), record.kind->ranks);
      }
      return {};
    }

    HostId host;
    Ring<std::uint32_t> finished;  // tickets

   private:
    IdealCalls& service_;
    std::unordered_map<GroupId, std::size_t> calls_made_;
  };

  struct Group {
    std::int64_t ranks;
    std::vector<CollectiveRecord> records = {};
    std::map<Call, std::shared_ptr<const CallKind>> kinds = {};
  };
  struct WaitingCaller {
    IdealCaller* caller;
    std::uint32_t ticket;
  };
  using CallKey = std::pair<GroupId, std::size_t>;  // a group, and the call's number in it

  void join(CallKey key, const Call& call, WaitingCaller joining, Time now) {
    Group& group = groups_[key.first];
    std::vector<WaitingCaller>& callers = open_calls_[key];
    if (callers.empty()) {
      auto& kind = group.kinds[call];
      if (!kind) {
        kind = shared_kind({.op = std::string(name_of(call.op)),
                            .ranks = group.ranks,
                            .bytes = call.size,
                            .estimate = 0,
                            .algorithm = "ideal"});
      }
      group.records.push_back({.kind = kind, .start = now});
    }
    callers.push_back(joining);
    if (std::ssize(callers) < group.ranks) return;
    CollectiveRecord& record = group.records[key.second];
    record.last_start = record.finish = now;
    for (const auto& [caller, ticket] : callers) {
      caller->finished.push(ticket);
      wake_(caller->host);
    }
    open_calls_.erase(key);
  }

  std::function<void(HostId)> wake_;
  std::vector<Group> groups_;
  std::uint32_t pair_sizes_ = 0;
  std::map<CallKey, std::vector<WaitingCaller>> open_calls_;
};

}  // namespace

std::unique_ptr<CallService> make_ideal_calls(std::function<void(HostId)> wake) {
  return std::make_unique<IdealCalls>(std::move(wake));
}

}  // namespace netweave
