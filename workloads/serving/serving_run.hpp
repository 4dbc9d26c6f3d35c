#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "workloads/jobs/service.hpp"
#include "workloads/serving/batch_scheduler.hpp"

namespace netweave {

// What the ranks of an inference job tell each other, beside the network.
struct ServingNote {
  enum class Kind : std::uint8_t {
    // From a leader to its ranks.
    pass,
    stop,
    // From a rank to its leader.
    pass_ended,
    shard_cached,
    // From a call's decoding leader to its prefilling one.
    reserved,
    released,
  };

  Kind kind;
  ModelCallId call = 0;
  std::shared_ptr<const InstanceBatch> batch = {};
};

// The state of an inference job that is running. A scheduler is its leader's alone.
class ServingRun {
 public:
  explicit ServingRun(const ServingPlan& serving_plan);

  // A note is written before its signal leaves and read when that arrives, so the threads' timing
  // cannot show.
  void post(DrivenRank& rank, Rank from, Rank to, ServingNote note);
  ServingNote take(Rank from, Rank to);
  // See Service.
  void split(const Split& split, std::span<const Role> roles);
  void gather();

  const ServingPlan& plan;
  std::vector<CallRecord> records;
  std::deque<BatchScheduler> schedulers;  // by instance
  std::vector<std::int64_t> pool_shares;  // of caches, that each rank of the pool passes on

 private:
  struct Inbox {
    std::mutex lock;
    std::multimap<Rank, ServingNote> notes;  // by sender, in their order
  };

  void file(Rank from, Rank to, ServingNote note);
  void pack(const ServingNote& note, Packer& out) const;
  ServingNote unpack(Unpacker& in);

  std::deque<Inbox> inboxes_;  // by rank
  Split split_;
  Split::Channel channel_ = 0;
  std::span<const Role> roles_;  // only across MPI ranks
};

// `names` are the job's.
std::unique_ptr<Driver> make_serving_driver(ServingRun& run, Rank rank,
                                            const std::vector<std::string>& names);

}  // namespace netweave
