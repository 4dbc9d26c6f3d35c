#include "workloads/jobs/executor.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <numbers>
#include <queue>
#include <utility>

#include "core/format.hpp"
#include "core/id_map.hpp"
#include "core/processor.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "workloads/jobs/sm_share.hpp"

namespace netweave {
namespace {

// Other wakes carry their task.
constexpr std::uint32_t kStartToken = Caller::kFirstNumber - 1;

using boost::container::small_vector;
using TaskQueue = std::priority_queue<TaskId, small_vector<TaskId, 4>, std::greater<>>;

// Log-normal with a mean of one, by the Box-Muller transform.
double jitter_factor(Random random, double deviation) {
  const double variance = std::log1p(deviation * deviation);
  const double radius = std::sqrt(random.exponential(2));
  const double normal = radius * std::cos(2 * std::numbers::pi * random.uniform());
  return std::exp((std::sqrt(variance) * normal) - (variance / 2));
}

// Its state follows the tasks that are ready or under way, not the length of the program. That is
// usually a few, which are kept within the object: with thousands of executors, the time goes on
// cache misses.
class Executor final : public RankExecutor {
 public:
  Executor(JobRun& run, Rank rank, std::unique_ptr<Caller> caller)
      : run_(run),
        tasks_(run.tasks_of(rank)),
        schedule_(&run.schedules[run.job.roles[rank].program]),
        log_(run.ranks[rank]),
        caller_(std::move(caller)),
        rank_(rank),
        shares_streams_(!run.job.programs[run.job.roles[rank].program].streams_keep_order),
        shares_sms_(run.job.sms > 0 && !run.is_free),
        runs_passes_(run.job.service != nullptr),
        idle_since_(log_.start),
        sms_(run.job.sms),
        mailbox_(std::move(log_.spare)) {}

  void start(Endpoint& endpoint) override {
    if (log_.start > endpoint.now()) {
      endpoint.wake_at(log_.start, kStartToken);
    } else {
      on_wake(endpoint, kStartToken);
    }
  }

  void on_wake(Endpoint& endpoint, std::uint32_t token) override {
    prefetch();
    if (Caller::owns(token)) {
      caller_->on_wake(endpoint, token);
    } else if (token == kStartToken) {
      log_.has_started = true;
      begin_step(endpoint.now());
    } else if (!shares_sms_ || (!runs_passes_ && tasks_[token].kind != Task::Kind::compute) ||
               sms_.take_ended(token, endpoint.now())) {
      close(token, endpoint.now());
    }
    advance(endpoint);
  }

  void on_delivered(Endpoint& endpoint, std::uint32_t tag) override {
    if (Caller::owns(tag)) {
      caller_->on_delivered(endpoint, tag);
    } else {
      const Envelope envelope = run_.routes[tag].take_envelope();
      if (const auto receive = mailbox_.arrive(envelope))
        close(*receive, endpoint.now(), &envelope);
    }
    advance(endpoint);
  }

  void on_acknowledged(Endpoint& endpoint, std::uint32_t tag) override {
    if (Caller::owns(tag)) {
      caller_->on_acknowledged(endpoint, tag);
    } else {
      std::list<TaskId>& sends = run_.routes[tag].unacknowledged;
      close(sends.front(), endpoint.now());
      sends.pop_front();
    }
    advance(endpoint);
  }

  void begin_pass(Endpoint& endpoint, std::span<const Task> tasks,
                  const Schedule& schedule) override {
    end_gap(endpoint.now(), nullptr);
    tasks_ = tasks;
    schedule_ = &schedule;
    ++passes_;
    release_roots();
    advance(endpoint);
  }

  [[nodiscard]] bool is_running() const override { return is_running_; }

  void end_gap(Time now, const Envelope* received) override {
    const Task wait =
        received != nullptr ? Task::receive(kAnyPeer, 0, Parallelism::other) : Task::wait_until(0);
    if (now > std::max(gap_since_, idle_since_))
      note_wait({gap_since_, cause_}, log_.id_of_wait(wait), now, received);
    gap_since_ = now;
  }

  void end_service(Time now) override {
    end_gap(now, nullptr);
    end_step(now);
  }

  [[nodiscard]] bool finished() const override { return step() == run_.job.iterations; }

  [[nodiscard]] std::string waiting_for() const override {
    constexpr std::size_t kMostListed = 4;
    std::vector<TaskId> messages;
    for (const TaskId id : open_.ids()) {
      const Task::Kind kind = tasks_[id].kind;
      if (kind == Task::Kind::send || kind == Task::Kind::receive) messages.push_back(id);
    }
    std::ranges::sort(messages);
    std::vector<std::string> waits;
    if (std::string calls = caller_->waiting_for(); !calls.empty()) waits.push_back(calls);
    for (const TaskId id : std::span(messages).first(std::min(messages.size(), kMostListed)))
      waits.push_back(describe_message(tasks_[id]));
    if (messages.size() > kMostListed)
      waits.push_back(fmt::format("{} more messages", messages.size() - kMostListed));
    if (waits.empty()) return log_.has_started ? "its compute to end" : "its start time";
    return join(waits, "; ");
  }

 private:
  // A task that takes time.
  struct Open {
    Time start = 0;
    std::uint32_t cause = 0;   // the entry of `trail_` that let it start
    std::uint32_t number = 0;  // of a collective, in its group
  };
  struct Ended {
    RankWait wait;
    std::uint32_t cause;
  };
  struct StreamQueue {
    bool is_busy = false;
    TaskQueue waiting;
  };

  [[nodiscard]] std::int64_t step() const { return std::ssize(log_.steps); }

  // Asks for the state that a task touches all at once, so that the cache misses overlap.
  void prefetch() const {
    const auto fetch = [](const void* from, const void* to) {
      prefetch_bytes(from, static_cast<const char*>(to) - static_cast<const char*>(from));
    };
    fetch(&ready_, &streams_);
    fetch(&log_, &log_.start);
    prefetch_line(caller_.get());
  }

  [[nodiscard]] std::string describe_message(const Task& task) const {
    const Rank peer = run_.peer_of(rank_, task.target);
    const std::string& name = run_.job.names[task.name];
    return fmt::format("{} {} with {}{}",
                       task.kind == Task::Kind::send ? "a send to" : "a receive from",
                       peer == kAnyPeer ? "any rank" : fmt::format("rank {}", peer),
                       run_.job.describe_tag(task.detail), name.empty() ? "" : " (" + name + ")");
  }

  void begin_step(Time now) {
    if (finished()) return;
    idle_since_ = now;
    waited_ = 0;
    release_roots();
  }

  void release_roots() {
    is_running_ = true;
    tasks_left_ = static_cast<std::uint32_t>(tasks_.size());
    for (const TaskId id : schedule_->roots()) ready_.push(id);
  }

  void end_step(Time now) {
    end_idleness(now);
    log_.steps.push_back({now, waited_});
  }

  void advance(Endpoint& endpoint) {
    const Time now = endpoint.now();
    while (is_running_) {
      if (const std::uint32_t ticket = caller_->take_finished(); ticket != kNoId) {
        close(ticket, now);
      } else if (!ready_.empty()) {
        const TaskId id = ready_.top();
        ready_.pop();
        if (!shares_streams_ || take_stream(id)) begin(endpoint, id, now);
      } else if (tasks_left_ == 0) {
        is_running_ = false;
        gap_since_ = now;
        if (runs_passes_) break;
        end_step(now);
        begin_step(now);
      } else {
        break;
      }
    }
    sms_.renew_wakes(now, [&](Time time, TaskId id) { endpoint.wake_at(time, id); });
  }

  bool take_stream(TaskId id) {
    const Stream stream = tasks_[id].stream;
    if (stream == kNoStream) return true;
    if (stream >= streams_.size()) streams_.resize(stream + 1);
    StreamQueue& queue = streams_[stream];
    if (!std::exchange(queue.is_busy, true)) return true;
    queue.waiting.push(id);
    return false;
  }

  void begin(Endpoint& endpoint, TaskId id, Time now) {
    satisfy(schedule_->after_start(id));
    if (const auto number = set_going(endpoint, id, now)) {
      open_.add(id, {now, cause_, *number});
    } else {
      end(id, now, now);
    }
  }

  // Returns Open::number, or nothing if the task has ended already.
  std::optional<std::uint32_t> set_going(Endpoint& endpoint, TaskId id, Time now) {
    const Task& task = tasks_[id];
    switch (task.kind) {
      case Task::Kind::compute: {
        if (task.amount == 0) break;
        if (computing_++ == 0) end_idleness(now);
        const Time until = endpoint.compute_end(duration_of(id));
        log_.computed_until = std::max(log_.computed_until, until);
        if (shares_sms_) sms_.begin_compute(id, until - now, now);
        endpoint.wake_at(until, id);
        return 0;
      }
      case Task::Kind::collective: {
        const GroupId group = log_.counter.group(task.target);
        const std::uint32_t number = log_.counter.count(task.target);
        if (!run_.is_free) log_.calls.add({now, task.target});
        if (task.sms > 0) sms_.begin_call(task, now);
        caller_->call(endpoint, group, run_.call_on(group, task.call()), id);
        return number;
      }
      case Task::Kind::send: {
        const std::uint32_t index = log_.route_to.at(run_.peer_of(rank_, task.target));
        MessageRoute& route = run_.routes[index];
        route.unacknowledged.push_back(id);
        run_.post_envelope(index, {rank_, task.detail, now});
        endpoint.send(route.connection, task.amount);
        return 0;
      }
      case Task::Kind::receive:
        if (mailbox_.post(id, run_.peer_of(rank_, task.target), task.detail)) break;
        return 0;
      case Task::Kind::wait_until:
        if (run_.start + task.amount <= now) break;
        endpoint.wake_at(run_.start + task.amount, id);
        return 0;
      case Task::Kind::mark:
        log_.marks.push_back({task.target, rank_, step(), now - run_.start});
        break;
      case Task::Kind::join:
        break;
    }
    return std::nullopt;
  }

  // The draw depends on the task, not on when it runs, so that every network sees the same.
  [[nodiscard]] Time duration_of(TaskId id) const {
    double factor = log_.slowdown;
    if (run_.jitter > 0) {
      const std::uint64_t entity = combine(combine(rank_, step() + passes_), id);
      factor *= jitter_factor(Random(run_.seed, entity, "jitter"), run_.jitter);
    }
    const Time nominal = tasks_[id].amount;
    return factor == 1 ? nominal : std::llround(static_cast<double>(nominal) * factor);
  }

  void close(TaskId id, Time now, const Envelope* received = nullptr) {
    const Open open = open_.take(id);
    if (tasks_[id].sms > 0) sms_.end_call(tasks_[id], now);
    if (tasks_[id].kind == Task::Kind::compute) {
      log_.computed_until = std::max(log_.computed_until, now);
      if (--computing_ == 0) idle_since_ = now;
    } else if (computing_ == 0 && now > std::max(open.start, idle_since_)) {
      note_wait(open, runs_passes_ ? log_.id_of_wait(tasks_[id]) : id, now, received);
    }
    end(id, open.start, now);
  }

  void note_wait(const Open& open, TaskId logged, Time now, const Envelope* received) {
    cause_ = static_cast<std::uint32_t>(trail_.size());
    RankWait wait{std::max(open.start, idle_since_), now, open.number, logged};
    if (received != nullptr) {
      wait.detail = received->sent;
      wait.sender = received->from;
    }
    trail_.push_back({wait, open.cause});
  }

  void end(TaskId id, Time start, Time now) {
    --tasks_left_;
    ++log_.tasks_ended;
    satisfy(schedule_->after_end(id));
    const Task& task = tasks_[id];
    if (shares_streams_ && task.stream != kNoStream) {
      StreamQueue& queue = streams_[task.stream];
      queue.is_busy = false;
      if (!queue.waiting.empty()) {
        ready_.push(queue.waiting.top());
        queue.waiting.pop();
      }
    }
    if (log_.most_spans == 0 || task.kind == Task::Kind::join) return;
    if (runs_passes_) {
      log_.add_pass_span(task, start, now);
    } else {
      log_.add_span({start, now, step(), id});
    }
  }

  void satisfy(std::span<const TaskId> successors) {
    for (const TaskId id : successors) {
      if (const std::uint32_t needed = schedule_->dependencies(id); needed > 1) {
        if (++satisfied_[id] < needed) continue;
        satisfied_.take(id);
      }
      ready_.push(id);
    }
  }

  // A task starts at the instant when another ends. So the chain of causes behind the one that
  // ended last covers the time without compute exactly, and leaves out what merely overlapped it.
  void end_idleness(Time now) {
    small_vector<const RankWait*, 8> chain;
    for (Time covered = now; covered > idle_since_;) {
      const Ended& ended = trail_.at(cause_);
      chain.push_back(&ended.wait);
      covered = ended.wait.from;
      cause_ = ended.cause;
    }
    for (std::size_t left = chain.size(); left > 0; --left) log_.waits.add(*chain[left - 1]);
    waited_ += now - idle_since_;
    trail_.clear();
  }

  JobRun& run_;
  std::span<const Task> tasks_;
  const Schedule* schedule_;
  RankRun& log_;
  std::unique_ptr<Caller> caller_;
  Rank rank_;
  // Whether tasks compete for their streams. Where streams keep order, the schedule sees to them.
  bool shares_streams_;
  bool shares_sms_;
  // A pass has wakes only for compute, but an overtaken one may outlast it.
  bool runs_passes_;
  bool is_running_ = false;

  std::uint32_t tasks_left_ = 0;
  int computing_ = 0;
  std::uint32_t cause_ = 0;  // the last entry of `trail_`
  Time idle_since_;
  Time waited_ = 0;  // in this step
  TaskQueue ready_;
  IdMap<std::uint32_t, 8> satisfied_;  // of tasks with dependencies left
  small_vector<Ended, 2> trail_;       // the tasks that have ended since compute did
  IdMap<Open, 8> open_;
  SmShare sms_;

  std::vector<StreamQueue> streams_;  // by stream
  Mailbox mailbox_;
  Time gap_since_ = 0;  // between passes, until when the wait has been noted
  std::int64_t passes_ = 0;
};

}  // namespace

std::unique_ptr<RankExecutor> make_executor(JobRun& run, Rank rank,
                                            std::unique_ptr<Caller> caller) {
  return std::make_unique<Executor>(run, rank, std::move(caller));
}

}  // namespace netweave
