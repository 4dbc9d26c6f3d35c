#include "workloads/jobs/service_agent.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "workloads/jobs/executor.hpp"
#include "workloads/jobs/service.hpp"

namespace netweave {
namespace {

// The executor's tokens are its tasks, and lie below these. A signal's adds the sender's rank.
constexpr std::uint32_t kBeginToken = 1U << 30U;
constexpr std::uint32_t kFirstSignal = kBeginToken + 1;
constexpr std::uint32_t kTimerToken = Caller::kFirstNumber - 2;

// Stands between a host, the driver that decides its passes, and the executor that runs them.
// NOLINTNEXTLINE(misc-multiple-inheritance): both are interfaces
class ServiceAgent final : public Agent, private DrivenRank {
 public:
  ServiceAgent(JobRun& run, Rank rank, std::unique_ptr<Caller> caller)
      : run_(run),
        log_(run.ranks[rank]),
        rank_(rank),
        executor_(make_executor(run, rank, std::move(caller))),
        driver_(run.job.service->driver(rank)),
        same_group_(run.job.roles[rank].groups.size()) {
    std::iota(same_group_.begin(), same_group_.end(), 0U);
  }

  void start(Endpoint& endpoint) override { endpoint.wake_at(log_.start, kBeginToken); }

  void on_wake(Endpoint& endpoint, std::uint32_t token) override {
    endpoint_ = &endpoint;
    if (token < kBeginToken || Caller::owns(token)) {
      executor_->on_wake(endpoint, token);
    } else if (token == kBeginToken) {
      begin();
    } else if (token == kTimerToken) {
      driver_->on_timer(*this);
    } else if (log_.has_started) {
      driver_->on_signal(*this, token - kFirstSignal);
    } else {
      early_signals_.push_back(token - kFirstSignal);
    }
    settle();
  }

  void on_delivered(Endpoint& endpoint, std::uint32_t tag) override {
    endpoint_ = &endpoint;
    if (Caller::owns(tag)) {
      executor_->on_delivered(endpoint, tag);
    } else if (const Envelope envelope = run_.routes[tag].take_envelope(); log_.has_started) {
      if (!is_in_pass_ && envelope.from != rank_) executor_->end_gap(endpoint.now(), &envelope);
      driver_->on_message(*this, envelope);
    } else {
      early_messages_.push_back(envelope);
    }
    settle();
  }

  void on_acknowledged(Endpoint& endpoint, std::uint32_t tag) override {
    endpoint_ = &endpoint;
    if (Caller::owns(tag)) {
      executor_->on_acknowledged(endpoint, tag);
    } else if (log_.most_spans > 0) {
      std::deque<std::pair<Task, Time>>& sends = unacknowledged_[tag];
      log_.add_pass_span(sends.front().first, sends.front().second, endpoint.now());
      sends.pop_front();
    }
    settle();
  }

  [[nodiscard]] bool finished() const override { return executor_->finished(); }
  [[nodiscard]] std::string waiting_for() const override {
    return is_in_pass_ || !log_.has_started ? executor_->waiting_for() : driver_->waiting_for();
  }

 private:
  [[nodiscard]] Time now() const override { return endpoint_->now() - run_.start; }
  void run(Program pass) override { next_pass_ = std::move(pass); }
  void signal(Rank to) override {
    endpoint_->signal(run_.job.roles[to].host, kFirstSignal + rank_);
  }
  void set_timer(Time time) override { endpoint_->wake_at(run_.start + time, kTimerToken); }

  void send(const Task& task, std::uint32_t detail) override {
    const std::uint32_t index = log_.route_to.at(task.target);
    if (log_.most_spans > 0) unacknowledged_[index].emplace_back(task, endpoint_->now());
    run_.post_envelope(index, {rank_, task.detail, endpoint_->now(), task.amount, detail});
    endpoint_->send(run_.routes[index].connection, task.amount);
  }

  void begin() {
    log_.has_started = true;
    driver_->start(*this);
    for (const Rank from : early_signals_) driver_->on_signal(*this, from);
    for (const Envelope& envelope : early_messages_) driver_->on_message(*this, envelope);
  }

  void begin_pass(Program pass) {
    pass_ = std::move(pass);
    if (!run_.sms_of_calls.empty()) {
      for (Task& task : pass_.tasks) {
        if (task.kind == Task::Kind::collective)
          task.sms = run_.sms_of_calls[log_.counter.group(task.target)].at(task.call());
      }
    }
    is_in_pass_ = true;
    executor_->begin_pass(*endpoint_, pass_.tasks, schedule_.emplace(pass_, same_group_));
  }

  // Tells the driver what the executor has done, and the reverse, until neither has news.
  void settle() {
    for (;;) {
      for (const MarkTime& mark : log_.marks) driver_->on_mark(*this, mark.number);
      log_.marks.clear();
      if (is_in_pass_) {
        if (executor_->is_running()) return;
        is_in_pass_ = false;
        driver_->on_pass_end(*this);
      }
      if (!next_pass_) break;
      begin_pass(*std::exchange(next_pass_, std::nullopt));
    }
    if (log_.has_started && !finished() && driver_->finished())
      executor_->end_service(endpoint_->now());
  }

  JobRun& run_;
  RankRun& log_;
  Rank rank_;
  bool is_in_pass_ = false;
  Endpoint* endpoint_ = nullptr;  // of the event that is being handled
  std::unique_ptr<RankExecutor> executor_;
  std::unique_ptr<Driver> driver_;
  std::optional<Program> next_pass_;
  Program pass_;
  std::optional<Schedule> schedule_;
  std::vector<std::uint32_t> same_group_;
  // What came before the rank's start.
  std::vector<Rank> early_signals_;
  std::vector<Envelope> early_messages_;
  // For the timeline, by route: each message with its start.
  std::map<std::uint32_t, std::deque<std::pair<Task, Time>>> unacknowledged_;
};

}  // namespace

std::unique_ptr<Agent> make_service_agent(JobRun& run, Rank rank, std::unique_ptr<Caller> caller) {
  return std::make_unique<ServiceAgent>(run, rank, std::move(caller));
}

}  // namespace netweave
