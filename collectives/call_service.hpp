#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "collectives/call.hpp"
#include "core/messaging.hpp"
#include "core/results/collective_record.hpp"
#include "core/settings.hpp"

// These interfaces are all that a job sees of collectives.
namespace netweave {

class Library;
class Ranks;

using GroupId = std::uint32_t;

// One host's part in all of a job's groups. The host's agent passes on the events that owns()
// accepts, then takes the finished calls. A group's calls run in turn, and different groups' calls
// overlap.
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
  // Removes and returns the ticket of a call that has ended on this host, or else kNoId.
  virtual std::uint32_t take_finished() = 0;
  // Describes what the host waits for. The text is empty when no call is under way.
  [[nodiscard]] virtual std::string waiting_for() const = 0;
};

// What carries out one job's collective calls. It must outlive its callers.
class CallService {
 public:
  struct Cost {
    Bytes bytes = 0;  // sent by all ranks together
    Bytes most_of_a_rank = 0;
    int channels = 0;  // each is a thread block, which holds an SM
  };

  virtual ~CallService() = default;

  // The hosts are distinct, in rank order. `algorithm`, unless empty, replaces the job's.
  virtual GroupId add_group(std::vector<HostId> hosts, std::string_view algorithm) = 0;
  virtual std::uint32_t add_pair_sizes(std::shared_ptr<const PairSizes> sizes) = 0;
  // Chooses how the call runs and connects what it needs, or throws an InputError. Announcing the
  // same call again costs only a lookup.
  virtual Cost announce(GroupId group, const Call& call) = 0;
  // Must be called once for each host, after the last announcement.
  [[nodiscard]] virtual std::unique_ptr<Caller> caller(HostId host) = 0;
  // Returns, after the run, the group's calls that at least one rank made, in order.
  [[nodiscard]] virtual std::vector<CollectiveRecord> records(GroupId group) const = 0;
  // All MPI ranks call this after the run, so that the first has the records of all.
  virtual void gather(const Ranks& /*ranks*/) {}
  // The library that has planned its calls; null if they send nothing.
  [[nodiscard]] virtual const Library* planner() const { return nullptr; }
};

// A network that decides how collectives are carried out. On any other, the Library turns them into
// messages.
class CallNetwork : public Network {
 public:
  [[nodiscard]] virtual std::unique_ptr<CallService> call_service(const Settings& job) = 0;
};

}  // namespace netweave
