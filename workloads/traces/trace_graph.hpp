#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/settings.hpp"
#include "workloads/jobs/graph.hpp"

// What readers of traces with explicit dependencies have in common.
namespace netweave {

// Where a file has a task, and what it calls it.
struct TaskOrigin {
  Location where;
  std::string name;
};

// Reorders the tasks so that every edge points forward, otherwise keeping the earliest first.
// Returns each task's old position. Throws an InputError that names a cycle.
std::vector<TaskId> sort_by_dependencies(Program& program,
                                         const std::function<TaskOrigin(TaskId)>& origin_of);

// Throws an InputError that names a send or a receive which nothing can match.
void check_messages(const Job& job, const std::function<TaskOrigin(Rank, TaskId)>& origin_of);

// Gives each distinct name one place among a job's.
class TaskNames {
 public:
  explicit TaskNames(Job& job) : job_(job) {}

  std::uint32_t number_of(std::string_view name);

 private:
  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t number = kNoId;
  };

  void grow();

  Job& job_;
  // Open addressing: with a million names, a map of nodes spends its time on cache misses.
  std::vector<Slot> slots_ = std::vector<Slot>(64);
  std::size_t count_ = 0;
};

// Counts and sums over a trace, which `check` prints.
class TraceTotals {
 public:
  // The name ends in "bytes" or "time" where it has that unit. Throws a ValueError
  // before a sum overflows.
  void add(std::string_view name, std::int64_t amount = 1);
  [[nodiscard]] std::int64_t at(std::string_view name) const;
  void note(const Settings& settings) const;

 private:
  std::vector<std::pair<std::string, std::int64_t>> sums_;
};

}  // namespace netweave
