#include "workloads/jobs/schedule.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace netweave {
namespace {

template <class Visit>
void for_each_edge(const Program& program, std::span<const std::uint32_t> same_group, Visit visit) {
  for (const Program::Edge& edge : program.edges) {
    if (edge.from >= edge.to) throw std::logic_error("a task depends on a later one");
    visit(edge);
  }
  std::vector<TaskId> last_of_stream;
  std::vector<TaskId> last_call(same_group.size(), kNoTask);
  for (TaskId id = 0; id < program.tasks.size(); ++id) {
    const Task& task = program.tasks[id];
    if (program.streams_keep_order && task.stream != kNoStream) {
      if (task.stream >= last_of_stream.size()) last_of_stream.resize(task.stream + 1, kNoTask);
      const TaskId before = std::exchange(last_of_stream[task.stream], id);
      if (before != kNoTask) visit({before, id});
    }
    if (task.kind != Task::Kind::collective || task.target >= same_group.size()) continue;
    const TaskId before = std::exchange(last_call[same_group[task.target]], id);
    if (before != kNoTask) visit({before, id, true});
  }
}

std::uint32_t list_of(const Program::Edge& edge) {
  return (2 * edge.from) + (edge.is_on_start ? 0 : 1);
}

}  // namespace

Schedule::Schedule(const Program& program, std::span<const std::uint32_t> same_group)
    : dependencies_(program.tasks.size()), first_((2 * program.tasks.size()) + 1) {
  for_each_edge(program, same_group, [&](const Program::Edge& edge) {
    ++dependencies_[edge.to];
    ++first_[list_of(edge)];
  });
  // Each list is filled from its end, which leaves `first_` at its beginning.
  std::partial_sum(first_.begin(), first_.end(), first_.begin());
  successors_.resize(first_.back());
  for_each_edge(program, same_group,
                [&](const Program::Edge& edge) { successors_[--first_[list_of(edge)]] = edge.to; });
  if (program.streams_keep_order) drop_implied_edges(program);
  for (TaskId id = 0; id < dependencies_.size(); ++id) {
    if (dependencies_[id] == 0) roots_.push_back(id);
  }
}

// An executor must count a task's edges if it has several, and many say nothing new. Stream 0 shows
// which: an edge is dropped if its source ends before a task of that stream which the target needs
// anyway. The target then becomes ready at the same moment as before.
void Schedule::drop_implied_edges(const Program& program) {
  struct Known {
    TaskId ended_below = 0;      // the tasks of stream 0 below this have ended when the task starts
    std::uint32_t edge = kNoId;  // the index among the successors that ensures it
  };
  std::vector<Known> known(dependencies_.size());
  for (std::uint32_t index = 0; index + 1 < first_.size(); ++index) {
    const TaskId from = index / 2;
    const bool is_end_on_main = index % 2 == 1 && program.tasks[from].stream == 0;
    const TaskId below = is_end_on_main ? from + 1 : known[from].ended_below;
    for (std::uint32_t edge = first_[index]; edge < first_[index + 1]; ++edge) {
      Known& next = known[successors_[edge]];
      if (below > next.ended_below) next = {below, edge};
    }
  }

  const auto first_to_await = [&](TaskId from) {
    if (program.tasks[from].stream == 0) return from;
    TaskId first = kNoTask;
    for (const TaskId to : after_end(from)) {
      if (program.tasks[to].stream == 0) first = std::min(first, to);
    }
    return first;
  };
  std::uint32_t kept = 0;
  TaskId awaited_by = kNoTask;  // the first task of stream 0 whose end shows that `from` has ended
  for (std::uint32_t index = 0; index + 1 < first_.size(); ++index) {
    const TaskId from = index / 2;
    if (index % 2 == 0) awaited_by = first_to_await(from);
    for (std::uint32_t edge = std::exchange(first_[index], kept); edge < first_[index + 1];
         ++edge) {
      const TaskId to = successors_[edge];
      if (awaited_by < known[to].ended_below && edge != known[to].edge) {
        --dependencies_[to];
      } else {
        successors_[kept++] = to;
      }
    }
  }
  first_.back() = kept;
  successors_.resize(kept);
}

}  // namespace netweave
