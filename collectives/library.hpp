#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "collectives/call.hpp"
#include "collectives/record.hpp"
#include "core/messaging.hpp"
#include "core/settings.hpp"

// All that a job sees of collectives.
namespace netweave {

using GroupId = std::uint32_t;
class Communicator;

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

// One job's collective library. It must outlive its callers.
class Library {
 public:
  // The keys that it reads from a job's section.
  static std::vector<Parameter> parameters();

  // The network is needed until the last announcement.
  Library(const Settings& job, Network& network);
  ~Library();

  // The hosts are distinct, in rank order. `algorithm` is a kind that replaces the job's.
  GroupId add_group(std::vector<HostId> hosts, std::string_view algorithm = {});
  std::uint32_t add_pair_sizes(std::shared_ptr<const PairSizes> sizes);

  struct Cost {
    Bytes bytes = 0;  // that all ranks send
    Bytes most_of_a_rank = 0;
  };
  // Chooses how the call runs and connects what it needs; throws an InputError if it cannot. To
  // repeat it costs a lookup.
  Cost announce(GroupId group, const Call& call);
  // After the last announcement, once for each host.
  [[nodiscard]] std::unique_ptr<Caller> caller(HostId host);

  // By group.
  [[nodiscard]] std::vector<Communicator*> communicators();

  // After the run: the group's calls that some rank made, in order.
  [[nodiscard]] std::vector<CollectiveRecord> records(GroupId group) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Whether the job's `algorithm` has the operation.
bool algorithm_supports(const Settings& job, Operation op);

}  // namespace netweave
