#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <unordered_map>
#include <vector>

#include "core/ranks/split.hpp"
#include "workloads/jobs/call_counter.hpp"
#include "workloads/jobs/mailbox.hpp"
#include "workloads/jobs/rank_logs.hpp"
#include "workloads/jobs/schedule.hpp"

namespace netweave {

// One rank's settings, and what its executor records.
struct RankRun {
  struct Step {
    Time finish;
    Time waited;
  };
  struct Span {
    Time start;
    Time finish;
    std::int64_t step;
    TaskId task;
  };

  // What each task touches comes first, so that it shares cache lines.
  double slowdown = 1;
  std::size_t most_spans = 0;
  std::int64_t tasks_ended = 0;
  Time computed_until = 0;  // the end of the latest compute that has begun
  CallCounter counter = {};
  WaitLog waits = {};
  CallLog calls = {};  // none on the free network

  Time start = 0;                                         // the job's, or later by its start jitter
  std::unordered_map<Rank, std::uint32_t> route_to = {};  // an index of JobRun::routes
  SpareMessages spare = {};  // only in a job that has wildcard receives
  bool has_started = false;
  bool has_lost_spans = false;
  std::vector<Step> steps = {};  // that have ended
  std::vector<MarkTime> marks = {};
  std::vector<Span> spans = {};
  // Passes do not last, so their waits and spans name copies of the tasks.
  std::vector<Task> wait_tasks = {};
  std::vector<Task> span_tasks = {};

  // Tasks that a step's split does not tell apart share a copy.
  TaskId id_of_wait(const Task& task);
  // Returns whether there was room.
  bool add_span(const Span& span);
  void add_pass_span(const Task& task, Time begun, Time ended);
};

// What a job's executors share. Its shape is fixed before the run.
struct JobRun {
  Job job;
  Time start = 0;
  bool is_free = false;        // whether communication is
  bool has_wildcards = false;  // among its receives
  double jitter = 0;
  std::uint64_t seed = 0;
  std::vector<Schedule> schedules = {};  // by program
  std::vector<RankRun> ranks = {};
  std::deque<MessageRoute> routes = {};  // a route's index is its connection's tag
  // By group, the Task::sms of a Service's calls; empty where they take none.
  std::vector<std::map<Call, std::uint8_t>> sms_of_calls = {};

  Split split = Split();
  Split::Channel envelope_channel = 0;

  // Leaves the envelope of a message that is about to be sent where its receiver will look for it.
  void post_envelope(std::uint32_t route, const Envelope& envelope);
  // See Workload. The second brings every rank's logs to the first MPI rank.
  void split_among(const Split& given);
  void gather();
  // Fills in each rank's `spare`.
  void count_spare_messages();
  [[nodiscard]] const std::vector<Task>& tasks_of(Rank rank) const {
    return job.programs[job.roles[rank].program].tasks;
  }
  [[nodiscard]] Rank peer_of(Rank rank, std::uint32_t target) const {
    const std::vector<Rank>& peers = job.roles[rank].peers;
    return peers.empty() || target == kAnyPeer ? target : peers.at(target);
  }
  // By group, the calls that at least one rank has made.
  [[nodiscard]] std::vector<std::size_t> calls_made() const {
    std::vector<std::size_t> made(job.groups.size());
    for (Rank rank = 0; rank < ranks.size(); ++rank) {
      const std::vector<std::uint32_t>& groups = job.roles[rank].groups;
      for (std::uint32_t slot = 0; slot < groups.size(); ++slot) {
        if (groups[slot] >= made.size()) continue;
        made[groups[slot]] =
            std::max<std::size_t>(made[groups[slot]], ranks[rank].counter.made(slot));
      }
    }
    return made;
  }
  // As the library knows it, which numbers the pair sizes as the job does.
  [[nodiscard]] Call call_on(std::uint32_t group, Call call) const {
    if (call.op == Operation::all_to_all_v) call.pair_sizes += job.groups[group].first_pair_sizes;
    return call;
  }
};

}  // namespace netweave
