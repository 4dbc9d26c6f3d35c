#pragma once

#include <span>
#include <vector>

#include "workloads/jobs/graph.hpp"

namespace netweave {

// A program's dependencies as an executor follows them, with those that streams and groups imply.
// All ranks of the program share it.
class Schedule {
 public:
  // `same_group` maps each slot to the first that names the same group on some rank.
  Schedule(const Program& program, std::span<const std::uint32_t> same_group);

  [[nodiscard]] std::span<const TaskId> roots() const { return roots_; }
  [[nodiscard]] std::uint32_t dependencies(TaskId task) const { return dependencies_[task]; }
  [[nodiscard]] std::span<const TaskId> after_start(TaskId task) const { return list(2 * task); }
  [[nodiscard]] std::span<const TaskId> after_end(TaskId task) const {
    return list((2 * task) + 1);
  }

 private:
  [[nodiscard]] std::span<const TaskId> list(std::uint32_t index) const {
    return std::span(successors_).subspan(first_[index], first_[index + 1] - first_[index]);
  }
  void drop_implied_edges(const Program& program);

  std::vector<TaskId> roots_;
  std::vector<std::uint32_t> dependencies_;
  std::vector<std::uint32_t> first_;  // where each task's two lists begin among the successors
  std::vector<TaskId> successors_;
};

}  // namespace netweave
