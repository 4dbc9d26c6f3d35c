#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "collectives/algorithm.hpp"
#include "collectives/estimate.hpp"
#include "collectives/outline.hpp"
#include "collectives/pipes.hpp"
#include "core/results/collective_record.hpp"

namespace netweave {

class Packer;
class Unpacker;

// How one call runs: its plan, for which the connections and trees have been made.
struct Recipe {
  std::string algorithm = "none";
  std::shared_ptr<const Plan> plan = {};             // null for a call that needs no message
  std::shared_ptr<const PairSizes> pair_sizes = {};  // which the plan may point to
  std::vector<std::uint32_t> trees = {};             // the group's number for each tree of the plan
  Bytes bytes = 0;                                   // sent by all ranks together
  Bytes most_of_a_rank = 0;
  AlphaBeta::Terms terms = {};
  Time estimate = 0;
  std::weak_ptr<const Outline> outline = {};  // while the library keeps it
};

// A group of ranks and the pipes among them. Its collectives are matched by their order, and share
// nothing with another communicator's.
class Communicator {
 public:
  Communicator(std::uint32_t id, std::vector<HostId> hosts, const Network& network,
               const NcclOptions& options);
  // The same group with no recipe and no call made, whose pipes use the connections that `renumber`
  // gives for the original's. The original's ranks must not have taken their pipes.
  Communicator(const Communicator& original,
               const std::function<ConnectionId(ConnectionId)>& renumber);

  // Makes the plan's connections during set-up. Returns false if the switches give the plan no
  // tree, and throws a ValueError if it needs too many connections.
  bool connect(Recipe& recipe, Network& network, PipeNames& names, Outlines& outlines);
  [[nodiscard]] const Recipe* find(const Call& call) const;
  const Recipe& keep(const Call& call, Recipe recipe);
  // The group's number for a tree that has been connected.
  [[nodiscard]] std::optional<std::uint32_t> find(const Plan::Tree& tree) const;
  // Hands a rank its pipes, once all calls have been connected.
  RankPipes& take_pipes(Rank rank);
  // Once the run has begun, only the rank's own thread may look at them.
  [[nodiscard]] const RankPipes& pipes(Rank rank) const { return pipes_[rank]; }

  [[nodiscard]] const std::map<Call, Recipe>& recipes() const { return recipes_; }

  [[nodiscard]] const GroupShape& shape() const { return shape_; }
  [[nodiscard]] const NcclOptions& options() const { return options_; }
  [[nodiscard]] HostId host(Rank rank) const { return hosts_[rank]; }

  // Ranks report from their own threads. The order of their reports changes nothing, and nothing
  // reads them until the run is over. Throws an InputError if the ranks' nth calls differ.
  void note_call(std::size_t index, Rank rank, const Call& call, Time now);
  void note_end(std::size_t index, Rank rank, Time begun, Time now);

  // What one MPI rank has noted is added to what another has.
  void pack_calls(Packer& out) const;
  void add_calls(Unpacker& in);
  [[nodiscard]] std::shared_ptr<const CallKind> kind_of(const Call& call) const;
  [[nodiscard]] std::vector<CollectiveRecord> records() const;

 private:
  struct CallTimes {
    Call call;
    Rank first_caller;
    Rank ended = 0;
    Time start;
    Time last_start = kNever;
    Time finish = kNever;
    HostId last_host = kNoId;

    void add_ends(Rank count, Time begun, Time time, HostId host);
  };

  bool connect_trees(Recipe& recipe, Network& network, PipeNames& names);
  // `peers` must be ascending. Returns how many connections it made.
  std::int64_t connect_pipes(Rank rank, std::vector<Peer>& peers, Network& network,
                             PipeNames& names);

  std::uint32_t id_;
  std::vector<HostId> hosts_;
  const NcclOptions& options_;
  GroupShape shape_;
  std::map<Call, Recipe> recipes_;
  std::map<Plan::Tree, std::uint32_t> trees_;
  std::vector<RankPipes> pipes_;

  std::mutex mutex_;
  std::vector<CallTimes> call_times_;
};

}  // namespace netweave
