#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collectives/call.hpp"
#include "core/messaging.hpp"
#include "core/results/collective_record.hpp"
#include "core/settings.hpp"

// All that a job sees of collectives.
namespace netweave {

using GroupId = std::uint32_t;

// One host's part in all of a job's groups. Its agent passes on the events that are the caller's,
// then takes what has finished. A group's calls run in turn, and different groups' overlap.
class Caller {
 public:
  virtual ~Caller() = default;

  // Whether a connection's tag or a wake's token is a caller's. The rest are the agent's to use.
  static constexpr std::uint32_t kFirstNumber = 1U << 31;
  static bool owns(std::uint32_t number) { return number >= kFirstNumber; }

  // The call must have been announced. All of the group's hosts make the same calls in one order.
  virtual void call(Endpoint& endpoint, GroupId group, const Call& call, std::uint32_t ticket) = 0;
  virtual void on_wake(Endpoint& endpoint, std::uint32_t token) = 0;
  virtual void on_delivered(Endpoint& endpoint, std::uint32_t tag) = 0;
  virtual void on_acknowledged(Endpoint& endpoint, std::uint32_t tag) = 0;
  // The ticket of a call that has ended on this host, once.
  virtual std::optional<std::uint32_t> take_finished() = 0;
  // Empty when no call is under way.
  [[nodiscard]] virtual std::string waiting_for() const = 0;
};

// What carries out one job's collective calls. It must outlive its callers.
class CallService {
 public:
  struct Cost {
    Bytes bytes = 0;  // that all ranks send
    Bytes most_of_a_rank = 0;
  };

  virtual ~CallService() = default;

  // The hosts are distinct, in rank order. `algorithm`, unless empty, replaces the job's.
  virtual GroupId add_group(std::vector<HostId> hosts, std::string_view algorithm) = 0;
  virtual std::uint32_t add_pair_sizes(std::shared_ptr<const PairSizes> sizes) = 0;
  // Chooses how the call runs and connects what it needs; throws an InputError if it cannot. To
  // repeat it costs a lookup.
  virtual Cost announce(GroupId group, const Call& call) = 0;
  // After the last announcement, once for each host.
  [[nodiscard]] virtual std::unique_ptr<Caller> caller(HostId host) = 0;
  // After the run: the group's calls that some rank made, in order.
  [[nodiscard]] virtual std::vector<CollectiveRecord> records(GroupId group) const = 0;
};

// A network that decides how collectives are carried out. On any other, the Library turns them into
// messages.
class CallNetwork : public Network {
 public:
  [[nodiscard]] virtual std::unique_ptr<CallService> call_service(const Settings& job) = 0;
};

}  // namespace netweave
