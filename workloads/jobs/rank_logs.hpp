#pragma once

#include "core/number_log.hpp"
#include "workloads/jobs/graph.hpp"

// A rank's waits and calls. A large job has hundreds of millions, so each is stored as its
// difference from the one before.
namespace netweave {

// A time without compute, and the task that held the next compute back.
struct RankWait {
  Time from = 0;
  Time to = 0;
  // Of a collective, its number in its group. Of a receive, when its message was sent.
  std::int64_t detail = 0;
  TaskId task = 0;
  Rank sender = 0;  // of a receive's message

  bool operator==(const RankWait&) const = default;
};

class WaitLog {
 public:
  // Waits are added in time order.
  void add(const RankWait& wait) {
    // The low bits say whether the task comes before the last one, and whether a sender follows.
    const bool is_back = wait.task < task_;
    const std::uint64_t distance = is_back ? task_ - wait.task : wait.task - task_;
    numbers_.add((4 * distance) + (is_back ? 2 : 0) + (wait.sender != 0 ? 1 : 0));
    if (wait.sender != 0) numbers_.add(wait.sender);
    numbers_.add(wait.from - time_);
    numbers_.add(wait.to - wait.from);
    numbers_.add(wait.detail);
    time_ = wait.to;
    task_ = wait.task;
  }

  class Reader {
   public:
    explicit Reader(const WaitLog& log) : numbers_(log.numbers_) { pop(); }

    [[nodiscard]] bool empty() const { return is_empty_; }
    [[nodiscard]] const RankWait& front() const { return wait_; }

    void pop() {
      is_empty_ = numbers_.at_end();
      if (is_empty_) return;
      const std::uint64_t head = numbers_.take();
      const auto distance = static_cast<TaskId>(head / 4);
      wait_.task = (head & 2U) != 0 ? wait_.task - distance : wait_.task + distance;
      wait_.sender = (head & 1U) != 0 ? static_cast<Rank>(numbers_.take()) : 0;
      wait_.from = wait_.to + static_cast<Time>(numbers_.take());
      wait_.to = wait_.from + static_cast<Time>(numbers_.take());
      wait_.detail = static_cast<std::int64_t>(numbers_.take());
    }

   private:
    NumberLog::Reader numbers_;
    RankWait wait_;
    bool is_empty_ = false;
  };

  // For reading on another MPI rank; see core/ranks/packing.hpp.
  static void fields(auto& self, auto& archive) { archive(self.numbers_); }

 private:
  Time time_ = 0;
  TaskId task_ = 0;
  NumberLog numbers_;
};

// The start of a rank's part in a collective.
struct RankCall {
  Time time = 0;
  std::uint32_t slot = 0;  // of Role::groups

  bool operator==(const RankCall&) const = default;
};

class CallLog {
 public:
  // Calls are added in time order.
  void add(const RankCall& call) {
    numbers_.add(call.time - time_);
    numbers_.add(call.slot);
    time_ = call.time;
  }

  class Reader {
   public:
    explicit Reader(const CallLog& log) : numbers_(log.numbers_) { pop(); }

    [[nodiscard]] bool empty() const { return is_empty_; }
    [[nodiscard]] const RankCall& front() const { return call_; }

    void pop() {
      is_empty_ = numbers_.at_end();
      if (is_empty_) return;
      call_.time += static_cast<Time>(numbers_.take());
      call_.slot = static_cast<std::uint32_t>(numbers_.take());
    }

   private:
    NumberLog::Reader numbers_;
    RankCall call_;
    bool is_empty_ = false;
  };

  // For reading on another MPI rank; see core/ranks/packing.hpp.
  static void fields(auto& self, auto& archive) { archive(self.numbers_); }

 private:
  Time time_ = 0;
  NumberLog numbers_;
};

}  // namespace netweave
